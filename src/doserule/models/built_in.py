"""The built-in models. They register as a plug-in would."""

from doserule.core.registry import Model, register, register_default
from doserule.models.beta import Beta
from doserule.models.blrm.model import Blrm
from doserule.models.combination import Combination
from doserule.models.crm import Crm

register(Model("blrm", Blrm))
register(Model("beta", Beta))
register_default(Model("combination", Combination))
register_default(Model("crm", Crm))
