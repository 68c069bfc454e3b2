from . import check as check
from ._class_list import checked_id as checked_id
from ._class_list import read_class_list as read_class_list
from ._course import FIRST_LESSON as FIRST_LESSON
from ._course import copy_course as copy_course
from ._marking import mark_folder as mark_folder
from ._problem_set import EVERYONE as EVERYONE
from ._problem_set import Copy as Copy
