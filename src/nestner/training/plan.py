"""Settling everything that the settings leave to the data. Nothing changes a plan afterwards."""

from dataclasses import dataclass
from hashlib import sha256

import torch
from msgspec.structs import replace

from nestner.architectures.registry import architecture_of
from nestner.config.settings import Config
from nestner.config.spec import ModelSpec
from nestner.config.stack import embeds_words_alone, frozen_embeddings
from nestner.config.whole_tuning import for_corpus_size
from nestner.errors import NestnerError
from nestner.log import log
from nestner.steps.registry import STEPS
from nestner.storage.folder import FORMAT_VERSION, LEARNED_SUFFIX
from nestner.tasks.registry import stored_tasks
from nestner.training.data.corpus import Corpus, fingerprint
from nestner.training.pretrained.loading import Pretrained, load_pretrained
from nestner.training.schedule import sized_to_corpus, sized_to_dev
from nestner.training.transfer.distillation import Teaching
from nestner.training.transfer.kept_labels import Kept, keep_known
from nestner.training.transfer.source_model import SourceModel
from nestner.training.transfer.warm_start import WarmStart
from nestner.version import __version__


@dataclass(frozen=True)
class Plan:
    """The spec lacks only what dev chooses afterwards. `learned` has the steps' own files."""

    spec: ModelSpec
    corpus: Corpus
    pretrained: Pretrained
    source: SourceModel | None
    warm_start: WarmStart | None
    learned: dict[str, bytes]
    kept: Kept

    def fingerprint(self) -> str:
        """Changes with the data, and with the content of any file that the settings name."""
        corpus = self.corpus
        # The examples have the coverage.
        digest = sha256(fingerprint(corpus.train, corpus.dev, with_coverage=False).encode())
        if corpus.origin:
            for each in corpus.examples:
                digest.update(ascii((each.words, each.spans, each.soft_targets)).encode())
        for each in corpus.examples:
            for marks in filter(None, (each.marks, each.unannotated, each.flat_entities)):
                digest.update(ascii(marks).encode())
        for content in (
            self.pretrained.files | (self.source.files if self.source else {})
        ).values():
            digest.update(content)
        for embedding in self.pretrained.embeddings.values():
            for parameter in embedding.parameters():
                digest.update(parameter.detach().contiguous().numpy().data)
        return digest.hexdigest()


def make_plan(
    request: Config,
    gold: Corpus,
    source: SourceModel | None,
    teaching: Teaching | None,
    threads: int,
    *,
    on_gpu: bool = False,
) -> Plan:
    """A refit passes the first plan's settings as its request, which leaves nothing open."""
    learns_slowly = any(task.learns_slowly for task in gold.tasks)
    config = for_corpus_size(request, gold.tokens, on_gpu=on_gpu, learns_slowly=learns_slowly)
    # An encoder may lack some weights, which it then draws at random.
    torch.manual_seed(config.training.seed)
    warm_start = WarmStart(source) if source and not source.is_extended else None
    pretrained, kept = _pretrained(config, gold, source, warm_start), Kept(gold)
    if source and warm_start:
        warm_start.restore_transformer(pretrained.embeddings)
        kept = keep_known(source, gold, config, threads, is_student=teaching is not None)
    corpus = teaching.taught(kept.corpus, config) if teaching else kept.corpus
    files = dict(source.learned_files) if source else {}
    for name, kind in STEPS.items():
        if content := kind.learn(corpus.train, files.get(name + LEARNED_SUFFIX)):
            files[name + LEARNED_SUFFIX] = content
    spec = spec_for(pretrained.config, corpus, source.whole if source else None)
    spec = replace(spec, learned_steps=tuple(name.removesuffix(LEARNED_SUFFIX) for name in files))
    return Plan(spec, corpus, pretrained, source, warm_start, files, kept)


def spec_for(config: Config, corpus: Corpus, earlier: ModelSpec | None) -> ModelSpec:
    architecture, gold = architecture_of(config), [example.spans for example in corpus.examples]
    config = architecture.fitted(config, gold)
    training = sized_to_dev(config.training, sum(len(each.entities) for each in corpus.dev))
    if training.refit and corpus.dev is corpus.train:
        log.warning("There is no dev data to add, so there is no refit.")
        training = replace(training, refit=False)
    # A task that the data has no example of is left out, unless the earlier model has it.
    taught = {name for example in corpus.examples for name in example.marks}
    taught.update(earlier.tasks if earlier else ())
    steps = {
        name: kind.planned(config, [*corpus.train, *corpus.dev], corpus.labels, earlier)
        for name, kind in STEPS.items()
    }
    spec = ModelSpec(
        format_version=FORMAT_VERSION,
        nestner_version=__version__,
        labels=corpus.labels,
        groups=architecture.groups(corpus.labels, gold, config) if architecture.groups else (),
        tasks=stored_tasks(task for task in corpus.tasks if task.name in taught),
        steps={name: options for name, options in steps.items() if options is not None},
        threshold=0.5,
        partial_labels=corpus.partial_labels,
        longest_entity=corpus.longest_entity,
        settings=replace(config, training=sized_to_corpus(training, corpus.tokens)),
    )
    # Numbered networks each have embeddings of their own.
    is_one_network = not architecture.parts(spec)[0].prefix
    return replace(spec, word_graph=is_one_network and embeds_words_alone(config))


def _pretrained(
    config: Config, corpus: Corpus, source: SourceModel | None, warm_start: WarmStart | None
) -> Pretrained:
    words = [word for example in corpus.examples for word in example.words]
    if not source:
        return load_pretrained(config, words, skip=frozenset())
    table = warm_start.finished_table() if warm_start else {}
    skip = frozenset([*frozen_embeddings(config), *["transformer"] * len(table)])
    pretrained = load_pretrained(config, words, skip)
    pretrained.embeddings |= table
    if any(source.files[name] != content for name, content in pretrained.files.items()):
        cause = "the word vectors or the encoder that this model was trained with have changed."
        raise NestnerError(f"{cause} Restore them, or train a new model.", source.folder)
    return pretrained
