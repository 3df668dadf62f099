from .incidents import IncidentScore as IncidentScore
from .incidents import incident_score as incident_score
from .nab import nab_score as nab_score
from .ranking import average_precision as average_precision
from .ranking import vus_buffer as vus_buffer
from .ranking import vus_pr as vus_pr
from .timeline import Timeline as Timeline
