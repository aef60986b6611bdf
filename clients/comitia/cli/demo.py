"""`comitia demo`: a whole study on data that scikit-learn bundles."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option

from comitia.cli.flags import with_flags
from comitia.cli.options import ConnectionFlags
from comitia.cli.study_options import PartyFlags

OWNERS = ("north", "east", "west")


@with_flags
def demo(
    connection: ConnectionFlags,
    seed: Annotated[int, Option(min=0, help="It deals the features and draws the members.")] = 0,
) -> None:
    """Run a three-owner study on handwritten digits, with no set-up.

    Each owner holds a third of the pixels of every image, and shares only labels.
    """
    import tempfile

    import numpy as np
    from sklearn.datasets import load_digits
    from sklearn.metrics import adjusted_rand_score as ari

    from comitia.cli import display
    from comitia.studies.by_rows.disclosure import Disclosure
    from comitia.studies.parties.creation import create_study
    from comitia.studies.parties.owner import Owner

    pixels, digits = load_digits(return_X_y=True)
    k, ids = len(set(digits)), [f"image-{row}" for row in range(len(digits))]
    shares = np.array_split(np.random.default_rng(seed).permutation(pixels.shape[1]), len(OWNERS))
    display.say(
        f"Three owners each hold a third of the pixels of {len(ids):,} handwritten digits "
        "(Alpaydin and Kaynak, UCI).\nThey agree a key that the service never holds. Each "
        "clusters their own pixels, and sends only pseudonyms and label codes.\n"
    )
    rows = [["", "its members", "its own consensus", "the joint consensus"]]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        client = stack.enter_context(connection.client())
        coordinator = stack.enter_context(create_study(client.connection, "demo", OWNERS, folder))
        stack.callback(coordinator.delete)
        owners = [
            stack.enter_context(PartyFlags(**vars(connection)).open(Owner, folder / f"{name}.json"))
            for name in OWNERS
        ]
        for owner in owners:
            owner.join()
        for owner, share in zip(owners, shares, strict=True):
            features = pixels[:, share]
            draft = owner.prepare(features=features, ids=ids, committee={"seed": seed})
            owner.contribute(draft)
            audit = draft.disclosure
            assert isinstance(audit, Disclosure)
            assert audit.recovery is not None
            display.say(
                f"{owner.name} sent {audit.members} members. At least {audit.after.smallest} "
                "images share each row of labels. Someone who held them and knew a fifth of the "
                f"images could recover {audit.recovery.mean:.0%} of the variance of the rest."
            )
            members = np.mean([ari(digits, member) for member in draft.committee.codes.T])
            alone = ari(digits, client.consensus(draft.committee, k=k).labels)
            rows.append([owner.name, f"{members:.2f}", f"{alone:.2f}"])
        coordinator.run(k=k, seed=seed)
        for owner, row in zip(owners, rows[1:], strict=True):
            row.append(f"{ari(digits, owner.result().labels):.2f}")
    print("\nAccuracy against the true digits (adjusted Rand index: 0 is chance, 1 is perfect)")
    display.show_columns(rows)
    display.say("\nNext: comitia consensus --help, or comitia study --help")
