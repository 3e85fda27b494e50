"""The built-in models. They register as a plug-in would."""

from doserule.core.registry import Model, register
from doserule.posterior.models.beta import Beta
from doserule.posterior.models.blrm import Blrm

register(Model("blrm", Blrm))
register(Model("beta", Beta))
