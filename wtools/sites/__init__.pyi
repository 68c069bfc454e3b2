from ._place import place_sites as place_sites
from ._plan import NEEDS_POSITIONS as NEEDS_POSITIONS
from ._plan import SitePlan as SitePlan
