from analysis.reading.layout import Layout
from analysis.reading.ratings import not_empty, raw_table, tidy_ratings
from analysis.scale import Scale


def read_ratings(source, scales=Scale(), layout=Layout()):
    table = raw_table(source, layout)
    return not_empty(tidy_ratings(table, scales, source.name, layout=layout), source)
