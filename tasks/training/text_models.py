"""`--text-model`: a sentence model's files, from a folder or from Hugging Face."""

import json
import os
import re
from importlib.util import find_spec
from pathlib import Path

from schemas.errors import InputError
from tasks.model.encoding.text_model import TEXT_LIBRARIES, TextModel
from tasks.runtime.versions import digest

# all-MiniLM-L6-v2 (Apache 2.0), as ONNX. Not the quantised file, whose scales follow each input and each processor.
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_GRAPHS, _TOKENIZER, _POOLING = ("onnx/model.onnx", "model.onnx"), "tokenizer.json", "1_Pooling/config.json"


def check_text_model(name: str) -> None:
    """Quick, and downloads nothing."""
    if not all(map(find_spec, (*TEXT_LIBRARIES, "huggingface_hub"))):
        raise InputError('--text-model needs an extra. Install it with: pip install ".[text]"')
    # A slip in the name of a folder must not become a download.
    on_hub = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) and not Path(name).parent.is_dir()
    if not (_folder(name) or name == "default" or on_hub):
        raise InputError(f"--text-model {name!r} is no folder. Give a folder, OWNER/NAME on Hugging Face, or default.")


def text_model_version(name: str | None) -> str:
    """Changes when a folder's files do."""
    folder = _folder(name) if name else None
    files = [folder / file for file in (*_GRAPHS, _TOKENIZER, _POOLING)] if folder else []
    return digest(*(file.read_bytes() for file in files if file.is_file()))


def load_text_model(name: str) -> TextModel:
    graph = next(filter(None, (_file(name, file) for file in _GRAPHS)), None)
    if graph is None or (tokenizer := _file(name, _TOKENIZER)) is None:
        where = "" if _folder(name) else ", or Hugging Face cannot be reached"
        raise InputError(f"The text model {name!r} lacks {' or '.join(_GRAPHS)}, or {_TOKENIZER}{where}.")
    pooling = _file(name, _POOLING)
    try:
        first_token = pooling is not None and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token", False)
        model = TextModel(graph.read_bytes(), tokenizer.read_text("utf-8"), first_token)
        model.embed([""])
    except Exception as error:  # ONNX Runtime's errors share no other base
        raise InputError(f"The text model {name!r} cannot be run: {error}") from None
    return model


def _folder(name: str) -> Path | None:
    path = Path(name).expanduser()
    return path if name != "default" and path.is_dir() else None


def _file(name: str, file: str) -> Path | None:
    if folder := _folder(name):
        return folder / file if (folder / file).is_file() else None
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

    try:
        return Path(hf_hub_download(DEFAULT_MODEL if name == "default" else name, file))
    except EntryNotFoundError:
        return None
    except (HfHubHTTPError, ValueError) as error:
        raise InputError(
            f"Cannot get the text model {name!r} from Hugging Face: {str(error).splitlines()[0]}"
        ) from None
