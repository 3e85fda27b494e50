"""The built-in models. They register as a plug-in would."""

from doserule.core.registry import Model, register
from doserule.models.beta import Beta
from doserule.models.blrm.model import Blrm

register(Model("blrm", Blrm))
register(Model("beta", Beta))
