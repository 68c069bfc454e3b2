"""Users' files: a table and an image, and on them one file for each public reader.

Tables
    ``_layout`` finds a header and the columns' kinds, ``_table_files`` splits text and workbooks,
    and ``_table`` turns their cells into values. ``_roles`` says which column is which, and
    ``_totals`` which rows only add up others.
Images
    ``_images`` decodes one, and ``_preparation`` makes it a network's square.
Graded sets
    ``_labels`` is what every set has, with its audit, and ``_rows`` ranks a table's labels.
    ``_graded`` adds images, which ``_image_names`` finds. ``_graded_features`` adds columns, which
    ``_suspects`` screens for ids and leaks.
Readers
    Each ``_read_*`` is a list of roles over those. ``_case_changes`` serves ``_read_cases``, and
    ``_grouped`` and ``_bands`` serve ``_read_distributions``.
"""

import lazy_loader as _lazy

__getattr__, __dir__, __all__ = _lazy.attach_stub(__name__, __file__)
