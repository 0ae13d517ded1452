"""Routes that search posted speech."""

from fastapi import APIRouter

from phonotact.api.body import BodyRoute
from phonotact.api.context import AppServices
from phonotact.requests import answers
from phonotact.requests.terms import OutOfLanguageRequest, TermsRequest
from phonotact.services.out_of_language import OutOfLanguageResult
from phonotact.services.terms import TermsResult

router = APIRouter(route_class=BodyRoute, prefix="/v1", tags=["Terms"])


@router.post("/terms")
def find(body: TermsRequest, services: AppServices) -> TermsResult:
    """Find words and phrases, without the false hits that foreign speech causes."""
    return answers.find(services, body)


@router.post("/out-of-language")
def find_foreign_speech(body: OutOfLanguageRequest, services: AppServices) -> OutOfLanguageResult:
    """Find the segments that are not in the recognizer's language."""
    return answers.find_foreign(services, body)
