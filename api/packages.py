"""Storing an SBE package. Its bytes go straight to Blob storage: a gigabyte does not fit through a function."""

from api.problems import Refusal
from api.routing import OPERATORS, Context, Route
from shared.contract.uploads import CommitRequest, Upload, UploadRequest
from shared.options import Sha256
from shared.sbe.package import Package, PackageError


@Route(
    "POST",
    "packages",
    OPERATORS,
    errors={409: "The app has no storage account.", 422: "The names are not those of a package's three files."},
)
def begin_package(context: Context, body: UploadRequest) -> Upload:
    """Get short-lived links to upload a package's files to, or learn that it is already stored."""
    packages = context.clients.packages
    if not packages.downloadable and not packages.get(body.sha256):
        raise Refusal(
            409,
            "This app keeps its records in a folder, so it has no links to give. Start it with --storage-account, "
            "or store the package with `rackready sbe upload --records DIR` on its machine.",
        )
    try:
        return packages.begin(body.sha256, body.files)
    except PackageError as error:
        raise Refusal(422, str(error)) from None


@Route("POST", "packages/{sha256}/commit", OPERATORS, errors={422: "A file is missing, malformed or has another hash."})
def commit_package(context: Context, sha256: Sha256, body: CommitRequest) -> Package:
    """Check the uploaded files against their manifest, index the drivers, and make the package available to runs."""
    try:
        return context.clients.packages.commit(sha256, body.upload_id)
    except PackageError as error:
        raise Refusal(422, str(error)) from None
