"""The keys of a SMEFiT fit runcard, with the defaults that SMEFiT gives them."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from bayesfit.config.fields import listed, named
from bayesfit.readers.runcards.card_coefficient import NEWEST_KEYS, CardCoefficient, CardPart, Number

# They steer SMEFiT's samplers and output, or are remarks. None of them enters the likelihood.
HARMLESS = {
    *("result_ID", "result_path", "bounds", "Model name", "UV Collection", "UV model"),
    *("nlive", "lepsilon", "target_evidence_unc", "target_post_unc", "frac_remain", "cluster_num_live_points"),
    *("n_samples", "store_raw", "vectorized", "maxiter", "toll", "efr", "ceff", "has_posterior", "rg_matrix"),
    *("use_bounds", "mc_minimiser", "chi2_threshold", "restarts", "restart_temp_ratio", "initial_temp", "replica"),
    *("float64", "seed", "meta", "template_text", "ultranest_settings", "blackjax_settings", "hessian_settings"),
    *("optimizer_settings", "gradient_descent_settings", "chi2_scan_settings", "pca_settings"),
}
# Where the newest SMEFiT's defaults are not those of 4.0.0.
_NEWEST_DEFAULTS = {"use_quad": False, "use_theory_covmat": False}
_NEWEST_RUNNING = {"obs_scale": "dynamic", "adm_QCD": False}


class CardDataset(CardPart):
    name: str
    order: str | None = None
    theory_cov: str = "current"
    group: str | None = None
    max_scale: Number | None = None


class CardRunning(CardPart):
    init_scale: float = 1000.0
    obs_scale: float | Literal["dynamic"] = 91.1876
    smeft_accuracy: Literal["integrate", "leadinglog"] = "integrate"
    yukawa: Literal["top", "none", "full"] = "top"
    adm_QCD: bool = True  # without the key, SMEFiT 4.0.0 turns the electroweak couplings off
    scale_variation: float = Field(1.0, gt=0)

    @property
    def scale_factor(self) -> float:
        return self.scale_variation if self.obs_scale == "dynamic" else 1.0


class CardExternal(CardPart):
    path: str
    group: str | None = None


def _with_path(term: Any) -> Any:
    """Older cards give only the path."""
    return {"path": term} if isinstance(term, str) else term


class CardCounts(CardPart):
    """The options of the database's Drell-Yan classes. They take none from the card itself."""

    order: str = "LO"
    use_quad: bool = True
    use_projection_L0: bool = False


class Card(CardPart):
    """`poly_mode`, `external_coefficients` and `order` are keys of the database's kappa cards.

    A card is `newest` if it has `actions_`, or coefficients as only the newest SMEFiT writes them.
    """

    newest: bool
    actions_: Annotated[list[Any], BeforeValidator(listed)] = Field(default_factory=list)
    data_path: str
    theory_path: str | None = None
    datasets: list[Annotated[CardDataset, BeforeValidator(named)]] = Field(min_length=1)
    coefficients: dict[str, CardCoefficient]
    use_quad: bool
    use_theory_covmat: bool
    use_t0: bool = False
    use_multiplicative_prescription: bool = False
    default_order: str = Field("LO", validation_alias=AliasChoices("default_order", "order"))
    cutoff_scale: Number | None = None
    max_scale: Number | None = None
    rot_to_fit_basis: str | None = None
    rge: CardRunning | None = None
    external_chi2: dict[str, Annotated[CardExternal, BeforeValidator(_with_path)]] | None = None
    single_parameter_fits: bool = False
    pairwise_fits: bool = False
    uv_couplings: bool = False
    poly_mode: bool = False
    external_coefficients: Annotated[dict[str, str], BeforeValidator(lambda given: given or {})] = Field(
        default_factory=dict
    )

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, content: dict[str, Any]) -> dict[str, Any]:
        given = content.get("coefficients")
        entries = given.values() if isinstance(given, dict) else ()
        keys = {key for entry in entries if isinstance(entry, dict) for key in entry}
        if "actions_" not in content and not keys & NEWEST_KEYS:
            return content | {"newest": False}
        if isinstance(content.get("rge"), dict):
            content = content | {"rge": _NEWEST_RUNNING | content["rge"]}
        return _NEWEST_DEFAULTS | content | {"newest": True}

    def asks_for(self, *words: str) -> list[str]:
        """The actions that have one of these words, such as `run_individual_ultranest_fits`."""
        return [str(action) for action in self.actions_ if any(word in str(action) for word in words)]

    def unknown_keys(self) -> Iterator[str]:
        """Apart from those of its coefficients."""
        for part in filter(None, (self, self.rge, *self.datasets)):
            yield from (key for key in part.others if key not in HARMLESS)
