"""Doubts about files and their columns."""

SENTENCES = {
    "lines-skipped.above": "Skipped {lines:#line} above the table.",
    "lines-skipped.units": "Skipped the row of units below the header.",
    "lines-skipped.below": 'Skipped {lines:#line} of totals or remarks below the table, starting at "{first}".',
    "lines-skipped.comment": 'Skipped lines that start with # as comments, starting at "{line}". To keep one as a row, '
    "put its first cell in quotes.",
    "lines-skipped.headings": "The names of the columns join two rows of header.",
    "lines-skipped.sums": "Skipped the last row, which holds the sums or the means of the others.",
    "last-row-sum": "The last row is the sum or the mean of the others, and was kept. If it is a total, delete it.",
    "last-row-sum.label": 'The last row says "{label}", and was kept as data. If it sums up the others, delete it.',
    "inner-totals": 'Rows labelled "{label}" within the table are read as data. If they sum other rows, delete them.',
    "no-header": "The first row is read as data; if it names columns, pass `header`.",
    "no-header.possible": 'The row "{row}" is read as the names of the columns. If it is data, pass `header=False`.',
    "ragged-rows.short": "Row {row} has fewer cells than the header. In such rows the last columns are read as empty.",
    "ragged-rows.quote": "Row {row} has a quoted cell of {lines} lines, which look like rows. If they are, delete "
    "the quotes.",
    "encoding-assumed": "The text is not Unicode, and is read as {encoding}. If names look garbled, pass "
    "`encoding`, such as cp850, mac_roman or shift_jis.",
    "sheet-chosen": 'Read the sheet "{sheet}". For another, pass `sheet`: {others:list}.',
    "columns-ignored.formulas": "The workbook's formulas were never calculated, and are read as empty cells. "
    "To use them, open and save it in a spreadsheet.",
    "levels-merged": 'In column "{column}", read as other spellings of its levels: {levels:list}.',
    "sentinel": 'Column "{column}" is {value:.15g} in {share:.1%} of the rows, far from its other values. If that '
    "stands for missing, pass `na`.",
    "serial-dates": 'Column "{column}" is read as numbers. If they are a spreadsheet\'s days, format them as dates.',
    "unit-removed": 'Read column "{column}" without its unit, "{unit}".',
    "columns-ignored.text": "Left out columns that are not numeric: {columns:list}. To use one, pass `x` or `y`.",
    "columns-ignored.empty": "Left out columns that have no values: {columns:list}.",
    "columns-ignored.late": "Left out keys that first appear far down the file: {columns:list}. To use one, pass `x`.",
    "identifier.left-out": "Left out identifiers and indexes: {columns:list}. To use one, pass `x`.",
    "identifier.used": "Used as a quantity what looks like an identifier or a code: {columns:list}. To leave it out, "
    "pass `drop`.",
    "streamed": "The file was read in blocks. The fit is to every row; any noise model and figure are from {sample:,}.",
    "held": "The file is long, but was held in memory and not read in blocks: {why}.",
    "rows-dropped.streamed": "Dropped {count:#row} with a missing or infinite value, starting with {first:list}.",
    "new-rows.missing": "Rows with a missing value, whose new cells are empty: {count:,} of {rows:,}.",
    "new-rows.unknown-group": "Rows of a group with no model, whose new cells are empty: {count:,} of {rows:,}.",
    "new-rows.unseen": "Rows with an unseen level ({levels:list}), which gets the average of the known ones: {count:,} "
    "of {rows:,}.",
    "new-rows.unscored": "Rows left out for want of a response, a weight or a prediction: {count:,} of {rows:,}.",
    "new-rows.unweighted": "The rows count alike, since the file lacks what weighed the fitted ones: {columns:list}.",
    "new-rows.filled": "Rows with a missing value, which were predicted without it: {count:,} of {rows:,}.",
    "new-rows.outside": "Rows outside the range that was fitted: {count:,} of {rows:,}.",
    "new-rows.renamed": "The file's own columns named {columns:list} now end in an underscore.",
}
