"""The keys of a SMEFiT fit runcard, with the defaults that SMEFiT 4.0.0 gives them."""

from collections.abc import Container, Iterator
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from bayesfit.config.fields import listed, named

# They steer SMEFiT's samplers and output, or are remarks. None of them enters the likelihood.
HARMLESS = {
    *("result_ID", "result_path", "bounds", "Model name", "UV Collection", "UV model"),
    *("nlive", "lepsilon", "target_evidence_unc", "target_post_unc", "frac_remain", "cluster_num_live_points"),
    *("n_samples", "store_raw", "vectorized", "maxiter", "toll", "efr", "ceff", "has_posterior", "rg_matrix"),
    *("use_bounds", "mc_minimiser", "chi2_threshold", "restarts", "restart_temp_ratio", "initial_temp", "replica"),
    "float64",
}


class _Part(BaseModel):
    """Unknown keys are kept, so that all of them can be named at once."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False, defer_build=True)

    @property
    def others(self) -> dict[str, Any]:
        return self.model_extra or {}


def _factor(value: Any) -> Any:
    return value if isinstance(value, list) else [value, 1]


Product = dict[str, Annotated[tuple[float, float], BeforeValidator(_factor)]]  # name: (factor, power)


class CardCoefficient(_Part):
    min: float = -1.0
    max: float = 1.0
    value: float | None = None
    fixed: bool = False
    constrain: Annotated[list[Product], BeforeValidator(listed)] | None = None
    is_mass: bool = False

    @model_validator(mode="before")
    @classmethod
    def _switch_or_sum(cls, content: Any) -> Any:
        if not isinstance(content, dict):
            return content
        switch = content.get("constrain", False)
        if not isinstance(switch, bool):
            return content
        if switch != (content.get("value") is not None):
            raise ValueError("a fixed coefficient needs both `constrain: true` and a value. Give both, or neither.")
        return content | {"constrain": None, "fixed": switch}

    @property
    def uses(self) -> set[str]:
        return {name for product in self.constrain or () for name in product}

    @property
    def divisors(self) -> set[str]:
        return {name for product in self.constrain or () for name, (_, power) in product.items() if power <= 0}

    def definition(self, zero: Container[str] = ()) -> dict[str, Any]:
        """As a config has it. Products with a name that is in `zero` are dropped."""
        if self.constrain is None:
            return {"value": self.value} if self.fixed else {"min": self.min, "max": self.max}
        terms = [_term(product) for product in self.constrain if not any(name in zero for name in product)]
        return {"expression": " + ".join(terms).replace("+ -", "- ")} if terms else {"value": 0.0}


def _term(product: Product) -> str:
    factor, powers = 1.0, []
    for name, (number, power) in product.items():
        factor *= number
        if power != 0:
            powers.append(name if power == 1 else f"{name}**{_number(power)}")
    if factor == 1 and powers:
        return " * ".join(powers)
    return " * ".join([_number(factor), *powers])


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")


class CardDataset(_Part):
    name: str
    order: str | None = None
    theory_cov: str = "current"


class CardRunning(_Part):
    init_scale: float = 1000.0
    obs_scale: float | Literal["dynamic"] = 91.1876
    smeft_accuracy: Literal["integrate", "leadinglog"] = "integrate"
    yukawa: Literal["top", "none", "full"] = "top"
    adm_QCD: bool = True  # without the key, SMEFiT 4.0.0 turns the electroweak couplings off
    scale_variation: float = Field(1.0, gt=0)

    @property
    def scale_factor(self) -> float:
        return self.scale_variation if self.obs_scale == "dynamic" else 1.0


class CardExternal(_Part):
    path: str


class CardCounts(_Part):
    """The options of the database's Drell-Yan classes. They take none from the card itself."""

    order: str = "LO"
    use_quad: bool = True
    use_projection_L0: bool = False


class Card(_Part):
    """`poly_mode`, `external_coefficients` and `order` are keys of the database's kappa cards."""

    data_path: str
    theory_path: str | None = None
    datasets: list[Annotated[CardDataset, BeforeValidator(named)]] = Field(min_length=1)
    coefficients: dict[str, CardCoefficient]
    use_quad: bool
    use_theory_covmat: bool
    use_t0: bool = False
    use_multiplicative_prescription: bool = False
    default_order: str = Field("LO", validation_alias=AliasChoices("default_order", "order"))
    cutoff_scale: float | None = None
    rot_to_fit_basis: str | None = None
    rge: CardRunning | None = None
    external_chi2: dict[str, CardExternal] | None = None
    single_parameter_fits: bool = False
    pairwise_fits: bool = False
    uv_couplings: bool = False
    poly_mode: bool = False
    external_coefficients: Annotated[dict[str, str], BeforeValidator(lambda given: given or {})] = Field(
        default_factory=dict
    )

    def unknown_keys(self) -> Iterator[str]:
        for part in filter(None, (self, self.rge, *self.datasets, *self.coefficients.values())):
            yield from (key for key in part.others if key not in HARMLESS)
