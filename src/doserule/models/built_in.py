"""The built-in models. They register as a plug-in would."""

from doserule.core.registry import Model, register
from doserule.models.beta import Beta
from doserule.models.blrm.model import Blrm
from doserule.models.combination import Combination
from doserule.models.crm import Crm

register(Model("blrm", Blrm))
register(Model("beta", Beta))
register(Model("combination", Combination))
register(Model("crm", Crm))
