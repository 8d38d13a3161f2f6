"""Fetching a model from the Hugging Face Hub."""

from pathlib import Path
from typing import Any

from nestner.errors import NestnerError
from nestner.features.featurizer import ALPHABET_FILE, TOKENIZER_FILE, VOCABULARY_FILE
from nestner.storage.folder import LEARNED_SUFFIX, check_is_no_encoder

# All that prediction reads. Whatever else a repository holds, pickles included, stays there.
_LOOKUP_FILES = [VOCABULARY_FILE, ALPHABET_FILE, TOKENIZER_FILE]
_NEEDED_FILES = ["config.json", "*.onnx", f"*{LEARNED_SUFFIX}", *_LOOKUP_FILES]
_NEEDED_FILES += [f"member*.{name}" for name in _LOOKUP_FILES]


def download(repo_id: str, revision: str | None) -> Path:
    """The model's folder in the Hub's local cache, fetched first where it is missing or stale."""
    from huggingface_hub import errors, snapshot_download

    place = repo_id if revision is None else f"{repo_id} at revision {revision}"
    try:
        # Other libraries keep large exports in subfolders.
        wanted: dict[str, Any] = {"allow_patterns": _NEEDED_FILES, "ignore_patterns": ["*/*"]}
        folder = Path(snapshot_download(repo_id, revision=revision, **wanted))
    except errors.HFValidationError as error:
        raise NestnerError(
            "this is neither a folder nor a Hugging Face Hub id such as 'org/model'.", repo_id
        ) from error
    except errors.GatedRepoError as error:
        raise NestnerError(
            "this model is gated. Ask for access on its Hub page, then run: hf auth login", place
        ) from error
    except errors.RevisionNotFoundError as error:
        raise NestnerError(
            "the Hub has no such revision. Give a branch, a tag or a commit of the model.", place
        ) from error
    except errors.RepositoryNotFoundError as error:
        raise NestnerError(
            "there is no such folder, and no such model on the Hugging Face Hub. "
            "Check the name; for a private model, run: hf auth login",
            place,
        ) from error
    except errors.LocalEntryNotFoundError as error:
        raise NestnerError(
            "there is no such folder, the Hugging Face Hub did not give the model, and no copy "
            "is cached. Check the name and the connection, or give a model's folder.",
            place,
        ) from error
    except Exception as error:
        # Which network errors escape depends on the HTTP client of the installed version.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise NestnerError(f"the download failed ({cause}). Try again.", place) from error
    if (config := folder / "config.json").is_file():
        check_is_no_encoder(config.read_bytes(), repo_id)
    if not config.is_file() or not any(folder.glob("*.onnx")):
        raise NestnerError(
            "this is not a nestner model: it lacks config.json or an ONNX file. "
            "Upload the whole folder that `nestner train` wrote.",
            place,
        )
    return folder
