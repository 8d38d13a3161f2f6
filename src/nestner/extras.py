"""Optional dependencies: a missing one gives the install command."""

from importlib.util import find_spec

from nestner.errors import NestnerError

_MODULES = {
    "llm": ("openai",),
    "parquet": ("pyarrow",),
    "plot": ("matplotlib",),
    "ray": ("ray", "pyarrow", "pandas"),
    "serve": ("fastapi", "httptools", "prometheus_client", "uvicorn"),
    "spacy": ("spacy",),
    "train": ("torch", "accelerate", "gensim", "onnx", "optuna", "safetensors", "transformers"),
}


def require(extra: str, purpose: str) -> None:
    """Refuse, naming the remedy, unless the libraries of `extra` are installed."""
    missing = [module for module in _MODULES[extra] if find_spec(module) is None]
    if missing:
        raise NestnerError(
            f"{purpose} needs {', '.join(missing)}. "
            f'In your clone of nestner, run: pip install ".[{extra}]"'
        )
