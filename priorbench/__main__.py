from priorbench.cli import main

main()
