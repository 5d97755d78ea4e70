import io
import tarfile


def newsgroups_archive(groups=("sci.med", "alt.atheism", "comp.graphics"), halves=("test", "train")):
    """A small archive in the layout of 20news-bydate.tar.gz, with files out of order."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for half in halves:
            for group in groups:
                for number in (100, 9, 23, 5):
                    text = f"the café {group.split('.')[1]} {half}{number}\r\n".encode("latin1")
                    member = tarfile.TarInfo(f"20news-bydate-{half}/{group}/{number}")
                    member.size = len(text)
                    archive.addfile(member, io.BytesIO(text))
    return buffer.getvalue()


def notes(dataset):
    return "\n".join(dataset.notes)
