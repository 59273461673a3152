"""Tables whose columns have types: Parquet files and DataFrames."""

import io
from typing import Any

import pandas as pd
import pyarrow as pa

from robustrec.data.arrays import Flags
from robustrec.data.dataset import Copy
from robustrec.data.io.files import MAX_BYTES, File, check_size
from robustrec.data.io.names import fit
from robustrec.data.io.table import FRAME, Places, RawTable, text_column

PARQUET = "Parquet"


def read_frame(frame: pd.DataFrame) -> RawTable:
    """The index comes last, so that it shifts no column's position."""
    series = [frame.iloc[:, k] for k in range(frame.shape[1])]
    levels = [frame.index.get_level_values(k) for k in range(frame.index.nlevels)]
    names = [name[-1] if isinstance(name, tuple) else name for name in frame.columns]
    header = [
        *map(str, names),
        *("" if level.name in (None, *names) else str(level.name) for level in levels),
    ]
    index = not any(fit(str(name), "user") for name in names) or any(header[len(names) :])

    def copy(keep: Flags) -> Copy:
        return ".csv", lambda path: frame[keep].to_csv(path, index=index)

    columns = [_plain(_from_pandas(each)) for each in (*series, *levels)]
    return RawTable(Places("The DataFrame"), FRAME, header, columns, copy)


def read_parquet(file: File, data: bytes) -> RawTable:
    import pyarrow.parquet as pq

    try:
        source = pq.ParquetFile(pa.BufferReader(data))
        groups = map(source.metadata.row_group, range(source.num_row_groups))
        check_size(sum(max(g.total_byte_size, 8 * g.num_rows) for g in groups), MAX_BYTES, file.label)
        flat = source.read()
        flat.validate(full=True)
        while any(map(pa.types.is_struct, flat.schema.types)):
            flat = flat.flatten()
        header = ["" if name.startswith("__index_level_") else name for name in flat.column_names]
        columns = list(map(_plain, flat.columns))
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise file.damaged(error) from None

    def copy(keep: Flags) -> Copy:
        table = source.read()
        fields = [field.with_type(_without_views(field.type)) for field in table.schema]
        pq.write_table(
            table.cast(pa.schema(fields, table.schema.metadata)).filter(keep), written := io.BytesIO()
        )
        return file.rewritten(written.getvalue(), ".parquet")

    return RawTable(Places(file.label), PARQUET, header, columns, copy)


def _from_pandas(values: Any) -> Any:
    try:
        column = pa.array(values, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError, UnicodeError):
        return text_column(None if gap else value for value, gap in zip(values, pd.isna(values), strict=True))
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def _plain(column: Any) -> Any:
    """As text, numbers or times, which are all that the rest of the reader knows."""
    column = column.cast(_without_views(column.type))
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain(column.cast(kind.value_type))
    if getattr(kind, "extension_name", "") == "pandas.period":
        return _from_pandas(column.to_pandas().dt.start_time)
    if pa.types.is_float16(kind):
        return column.cast(pa.float32())
    simple = ("integer", "floating", "string", "large_string", "timestamp", "date", "boolean", "null")
    if any(getattr(pa.types, f"is_{name}")(kind) for name in simple):
        return column
    if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        return text_column(column.to_pylist())
    coded = column.dictionary_encode().combine_chunks()  # decimals and bytes, each spelt once
    return text_column(coded.dictionary.to_pylist()).take(coded.indices)


def _without_views(kind: Any) -> Any:
    """Arrow can neither take nor filter the rows of a view."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_views(field.type)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        make = pa.list_ if pa.types.is_list(kind) else pa.large_list
        return make(kind.value_field.with_type(_without_views(kind.value_type)))
    if pa.types.is_string_view(kind):
        return pa.large_string()
    return pa.large_binary() if pa.types.is_binary_view(kind) else kind
