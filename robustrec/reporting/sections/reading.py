"""How the data was read, in sentences."""

from robustrec.data.dataset import DataSummary


def describe_reading(data: DataSummary) -> list[str]:
    who = f"by {data.users:,} users of {data.items:,} items"
    share = f"{data.density * 100:.2g}% of all pairs"
    if data.feedback == "events":
        return [
            f"{data.name}: {data.events:,} events {who}.",
            f"They make {data.ratings:,} different pairs of a user and an item ({share}).",
            *data.notes,
        ]
    steps = f"in steps of {data.step:g}" if data.step else "on a continuous scale"
    return [
        f"{data.name}: {data.ratings:,} ratings {who} ({share}).",
        f"Ratings run from {data.low:g} to {data.high:g} {steps}, with a mean of {data.mean:.2f}.",
        *data.notes,
    ]
