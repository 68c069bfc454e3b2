from . import check as check
from ._assigning import assign as assign
from ._assigning import read_class_list as read_class_list
from ._lessons import FIRST_LESSON as FIRST_LESSON
from ._lessons import copy_course as copy_course
from ._marking import mark as mark
from ._problem_set import Copy as Copy
