"""How far from 1 a sum of shares may be. The more rounding its source has been through, the more is allowed."""

TYPED_SUM_TOLERANCE = 1e-6  # shares that a user asks for
ANSWER_SUM_TOLERANCE = 1e-3  # a method's output; QuaPy's optimisers stop that far off
FILE_SUM_TOLERANCE = 0.01  # float16, or three decimals. The kernels allow twice as much, so that such rows always pass
