from ._place import place_sites as place_sites
from ._plan import SitePlan as SitePlan
