from . import strategies as strategies
from .budget import Budget as Budget
from .distribution import check_distribution as check_distribution
from .equivalence import check_equivalent as check_equivalent
from .moments import check_skewness as check_skewness
from .moments import check_unbiased as check_unbiased
from .moments import check_variance as check_variance
from .verdict import Verdict as Verdict
