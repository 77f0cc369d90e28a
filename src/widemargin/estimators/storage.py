"""A fitted estimator as the plain document that its model file and its pickle hold, and back."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..model import document as documents
from ..model.document import Document
from ..model.model import Model
from ..problem.certificate import Certificate

# The record of a fit, which no prediction needs.
RECORD = (
    *("margin_", "alpha_", "support_", "dual_coef_", "n_iter_"),
    *("C_", "Cs_", "cv_results_", "cv_gap_"),
)
BUILT_FROM_SPARSE_BETA = "alpha_", "dual_coef_"
MULTIPLIERS = "alpha_", "support_", "dual_coef_", "_sparse_beta"
OF_COLUMNS = "n_features_in_", "feature_names_in_"
IN_DOCUMENT = {*RECORD, *OF_COLUMNS, "_model", "_sparse_beta", "certificates_", "certificate_"}


def named_model(estimator: Any) -> Model:
    """Its model, with the record of its columns, which scikit-learn keeps on the estimator."""
    model = estimator._model
    names = getattr(estimator, "feature_names_in_", None)
    return replace(model, inputs=model.inputs._replace(width=estimator.n_features_in_, names=names))


def estimator_document(estimator: Any, model: Model) -> Document:
    """`model` is the estimator's own, perhaps with steps before it."""
    state = vars(estimator)
    document = documents.document_of(model)
    stored = [name for name in RECORD if name in state]
    if "_sparse_beta" in state:
        document["beta"] = documents.plain_beta(state["_sparse_beta"])
        stored = [name for name in stored if name not in BUILT_FROM_SPARSE_BETA]
    document["fitted"] |= {name: state[name] for name in stored}
    document["certificates"] = [dict(vars(own)) for own in state.get("certificates_", ())]
    return document


def set_certificates(estimator: Any, certificates: tuple[Certificate, ...]) -> None:
    estimator.certificates_ = certificates
    estimator.certificate_ = max(certificates, key=lambda certificate: certificate.gap)


def restore(estimator: Any, document: Document, model: Model) -> None:
    """`model` is the document's, without any steps."""
    estimator._holding(model)
    fitted = document["fitted"]
    vars(estimator).update({name: fitted[name] for name in RECORD if name in fitted})
    if "beta" in document:
        estimator._sparse_beta = documents.beta_in(document["beta"])
    if document["certificates"]:
        set_certificates(estimator, tuple(Certificate(**own) for own in document["certificates"]))


def _lists_rows(cv: Any) -> bool:
    """Whether it is the folds themselves, or a `PredefinedSplit`."""
    return hasattr(cv, "test_fold") or (isinstance(cv, Iterable) and not isinstance(cv, str))


def compact_state(estimator: Any, model: Model) -> dict[str, Any]:
    """The attributes of its compact copy. `model` is its own."""
    left_out: tuple[str, ...] = MULTIPLIERS
    if model.on_kernel:  # whose weights are multipliers
        left_out = BUILT_FROM_SPARSE_BETA if "_sparse_beta" in vars(estimator) else ("alpha_",)
    state = {name: value for name, value in vars(estimator).items() if name not in left_out}
    if _lists_rows(state.get("cv")):
        state["cv"] = ()  # so that another fit is an error, and does not take other folds
    return state | {"_model": model.compact()}
