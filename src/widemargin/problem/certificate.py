"""What a fit says of its own distance from the optimum. The proof behind it is in `proof`."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["optimal", "iteration_limit", "time_limit", "precision_limit"]


@dataclass(frozen=True)
class Certificate:
    """How close a fitted model is to the optimum of its problem.

    The optimal objective lies between `dual` and `primal`. Both are computed in float64 on the
    caller's data, from the model's `coef_`, `intercept_` and `alpha_`.

    Attributes
    ----------
    status : {"optimal", "iteration_limit", "time_limit", "precision_limit"}
        "optimal" if `gap` is at most `tol`, and otherwise why it is not.
    gap : float
        (primal - dual) / primal. It is infinite where the model proves nothing.
    primal : float
        The objective at the model's weights and intercept.
    dual : float
        The dual objective at the model's multipliers.
    route : str
        The methods that ran. For people to read: it may change between releases.

    Examples
    --------
    >>> from widemargin import LinearSVM
    >>> certificate = LinearSVM().fit([[-1.0], [1.0]], [0, 1]).certificate_
    >>> certificate.status, round(certificate.primal, 9)
    ('optimal', 0.5)
    """

    status: Status
    gap: float
    primal: float
    dual: float
    route: str

    def __repr__(self) -> str:
        return (
            f"Certificate(status={self.status!r}, gap={self.gap:.1e}, primal={self.primal:.10g}, "
            f"dual={self.dual:.10g}, route={self.route!r})"
        )
