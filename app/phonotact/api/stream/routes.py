"""The routes of live calls. OpenAPI cannot describe them, so `api/openapi.py` does in prose."""

from fastapi import APIRouter, WebSocket

from phonotact.api.stream.plain import Plain
from phonotact.api.stream.session import attend
from phonotact.api.stream.twilio import Twilio
from phonotact.api.stream.vosk import Vosk

router = APIRouter(prefix="/v1/stream")


@router.websocket("")
async def stream(socket: WebSocket) -> None:
    await attend(socket, Plain())


@router.websocket("/twilio")
async def twilio_stream(socket: WebSocket) -> None:
    await attend(socket, Twilio())


@router.websocket("/vosk")
async def vosk_stream(socket: WebSocket) -> None:
    await attend(socket, Vosk())
