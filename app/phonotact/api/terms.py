"""Routes that search posted speech."""

from fastapi import APIRouter, Response

from phonotact.api.body import BodyRoute
from phonotact.api.context import AppServices
from phonotact.api.documents import DOCUMENTS, Format, as_file
from phonotact.requests import answers
from phonotact.requests.terms import OutOfLanguageRequest, TermsRequest
from phonotact.responses.documents import sole_document
from phonotact.services.out_of_language import OutOfLanguageResult
from phonotact.services.terms import TermsResult

router = APIRouter(route_class=BodyRoute, prefix="/v1", tags=["Terms"])


@router.post("/terms", response_model=TermsResult, responses={200: {"content": DOCUMENTS}})
def find(
    body: TermsRequest, services: AppServices, format: Format = None
) -> TermsResult | Response:
    """Find words and phrases, without the false hits that foreign speech causes."""
    result = answers.find(services, body)
    if format is None or format == "json":
        return result
    return as_file(sole_document(result.transcript or (), result.hits), format)


@router.post("/out-of-language")
def find_foreign_speech(body: OutOfLanguageRequest, services: AppServices) -> OutOfLanguageResult:
    """Find the segments that are not in the recognizer's language."""
    return answers.find_foreign(services, body)
