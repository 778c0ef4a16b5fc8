"""Every built-in feature, by family and by set."""

from elahpc.errors import unknown
from elahpc.features.families import (
    best_rows,
    disp,
    ela_distr,
    ela_level,
    ela_meta,
    ic,
    information,
    moments,
    nbc,
    pca,
    regression,
)

FAMILIES = {
    family.name: family
    for family in (
        best_rows.FAMILY,
        regression.FAMILY,
        information.FAMILY,
        moments.FAMILY,
        disp.FAMILY,
        ela_distr.FAMILY,
        ela_level.FAMILY,
        ela_meta.FAMILY,
        ic.FAMILY,
        nbc.FAMILY,
        pca.FAMILY,
    )
}
FEATURES = {feature.name: feature for family in FAMILIES.values() for feature in family.features}
FAMILY_OF = {feature.name: family for family in FAMILIES.values() for feature in family.features}


def _names(*families: str) -> tuple[str, ...]:
    return tuple(feature.name for family in families for feature in FAMILIES[family].features)


_LANG2021_SELECTED = {
    "disp": "ratio_mean_02 diff_mean_02",
    "ela_distr": "skewness kurtosis number_of_peaks",
    "ela_level": "mmce_lda_10 mmce_mda_10 lda_qda_10 lda_mda_10 mmce_lda_25 lda_qda_25 qda_mda_25 "
    "mmce_lda_50 mmce_qda_50 lda_qda_50 lda_mda_50 qda_mda_50",
    "ela_meta": "lin_simple.coef.min lin_simple.coef.max_by_min lin_w_interact.adj_r2 quad_simple.adj_r2 "
    "quad_simple.cond quad_w_interact.adj_r2",
    "ic": "h.max m0",
    "nbc": "nn_nb.sd_ratio nn_nb.cor dist_ratio.coeff_var nb_fitness.cor",
    "pca": "expl_var.cov_init expl_var_PC1.cov_init expl_var_PC1.cor_init",
}

SETS = {
    "munoz2021": ("fdc", "dispersion_01", *_names("regression", "information", "moments")),
    "dispersion_levels": _names("best_rows")[2:],
    "lang2021": _names(*_LANG2021_SELECTED),
    "lang2021_selected": tuple(
        f"{family}.{name}" for family, names in _LANG2021_SELECTED.items() for name in names.split()
    ),
}

_MEANINGS = {
    **{feature.pflacco: (name,) for name, feature in FEATURES.items() if feature.pflacco},
    **{name: _names(name) for name in FAMILIES},
    **SETS,
    **{name: (name,) for name in FEATURES},
}


def expand(name: str) -> tuple[str, ...]:
    """The features that a set, a family, a feature's name or pflacco's name for it stands for."""
    if name not in _MEANINGS:
        raise unknown("feature", name, _MEANINGS)
    return _MEANINGS[name]
