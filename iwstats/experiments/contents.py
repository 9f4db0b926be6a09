"""The figures and studies that the report holds, in its order."""

from iwstats.experiments.figures import (
    figure1,
    figure2,
    figure3,
    figure4,
    figure5,
    three_estimators,
)
from iwstats.experiments.studies import (
    boosting,
    cross_validation,
    dimension,
    estimator_choices,
    estimator_family,
    families,
    losses,
    parameters,
    real_tables,
    reverse,
    self_normalizing,
    shift_map,
    weight_estimators,
)
from iwstats.experiments.study import Study

STUDIES = [
    figure1.STUDY,
    figure2.STUDY,
    figure3.STUDY,
    figure4.STUDY,
    figure5.STUDY,
    three_estimators.STUDY,
    self_normalizing.STUDY,
    estimator_family.STUDY,
    estimator_choices.STUDY,
    shift_map.STUDY,
    reverse.STUDY,
    losses.STUDY,
    dimension.STUDY,
    families.STUDY,
    parameters.STUDY,
    boosting.STUDY,
]

# These take long or need the extra "weights", so only `iwstats reproduce --all` runs them.
LONG_STUDIES: list[Study] = [weight_estimators.STUDY, real_tables.STUDY, cross_validation.STUDY]
