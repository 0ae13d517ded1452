"""Settings, from `PHONOTACT_*` environment variables."""

from pathlib import Path
from typing import Annotated

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


def _split(value: object) -> object:
    return (
        [part.strip() for part in value.split(",") if part.strip()]
        if isinstance(value, str)
        else value
    )


def _default_database() -> SecretStr:
    return SecretStr(f"sqlite:///{user_data_path('phonotact') / 'phonotact.db'}")


_Commas = BeforeValidator(_split)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PHONOTACT_", env_ignore_empty=True, hide_input_in_errors=True
    )

    database_url: SecretStr = Field(
        default_factory=_default_database,
        description="`sqlite:///PATH` or `postgresql://USER:PASSWORD@HOST/NAME`. "
        "By default, `phonotact.db` in your user data folder.",
    )
    model: Path | None = Field(
        default=None,
        description="A model folder. The bundled starter supplies any part that it lacks.",
    )
    whisper: Path | None = Field(
        default=None,
        description="A folder with `model.safetensors`, `generation_config.json` and `vocab.json` "
        "of `openai/whisper-base`. By default they are fetched once from Hugging Face.",
    )
    recognizer: str | None = Field(
        default=None,
        description="What finds terms in audio: `whisper-base`, another size such as "
        "`whisper-small`, a folder that holds a Whisper, `whisper-ctc` for no decoder, or "
        "`pocketsphinx`. By default `whisper-base`, unless `PHONOTACT_MODEL` has a terms part that "
        "was trained for `pocketsphinx`.",
    )
    threads: int | None = Field(
        default=None,
        ge=1,
        description="Threads that share Whisper's work on one recording. By default one a core, "
        "up to 8. The results do not depend on it.",
    )
    opus_kbps: int = Field(
        default=16,  # RFC 7587 gives 16 to 20 for wideband speech
        ge=6,
        le=128,
        description="Kilobits a second for each channel of the audio that is kept or played, from "
        "6 to 128. The default, 16, is about 7 MB an hour.",
    )
    root_path: str = Field(
        default="", description="The prefix that a gateway strips from paths, such as `/speech`."
    )
    api_keys: Annotated[list[SecretStr], NoDecode, _Commas] = Field(
        default=[], description="Comma-separated keys that may read and write."
    )
    read_api_keys: Annotated[list[SecretStr], NoDecode, _Commas] = Field(
        default=[],
        description="Comma-separated keys that may query, but not change what is stored.",
    )
    collection_keys: Annotated[list[SecretStr], NoDecode, _Commas] = Field(
        default=[],
        description="Comma-separated keys for some collections only, each as `KEY read NAME…` or "
        "`KEY write NAME…`. A name that ends in `*` is a prefix.",
    )
    gateway_authenticates: bool = Field(
        default=False,
        description="Serve with no keys on an address other than loopback, because a gateway "
        "checks callers.",
    )
    trusted_proxies: Annotated[list[str], NoDecode, _Commas] = Field(
        default=[],
        description="Comma-separated addresses or networks whose `X-Forwarded-*` headers count.",
    )
    most_requests: int = Field(
        default=128, ge=1, description="Open requests in one worker. Past this, it answers 503."
    )
    live_channels: int | None = Field(
        default=None,
        ge=0,
        description="Channels of live calls that one worker takes. By default, three for each "
        "of its cores, or fewer with a larger Whisper.",
    )
    twilio_auth_token: Annotated[list[SecretStr], NoDecode, _Commas] = Field(
        default=[],
        description="Comma-separated Twilio auth tokens. A stream that one has signed may store "
        "calls in any collection.",
    )
    run_jobs: bool = Field(
        default=True,
        description="With `false`, `serve` accepts jobs and leaves them to `phonotact worker`.",
    )
    job_lease: float = Field(
        default=30,
        ge=3,
        description="A job goes to another worker when its own has been silent this many seconds.",
    )
    webhook_url: SecretStr | None = Field(
        default=None, description="Where events are pushed, by whatever runs jobs."
    )
    webhook_secret: Annotated[list[SecretStr], NoDecode, _Commas] = Field(
        default=[],
        description="What pushes are signed with: `whsec_` and 24 to 64 bytes in base64. While you "
        "change it, give both, with a comma.",
    )
    warm_up: bool = Field(
        default=True,
        description="Run each kind of request once before being ready. With `false` a worker is "
        "ready sooner, and its first callers wait instead.",
    )
