"""The default search on a few labelled rows: alone, and with the table's other rows, whose target is blanked."""

import argparse

import pandas as pd
from error_per_second import error, split
from harness import plain_stages, tables
from sklearn.model_selection import train_test_split

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds the tables and datasets.csv")
    parser.add_argument("--tables", nargs="*", default=["dna", "spambase", "telco_churn"])
    parser.add_argument("--labels", type=int, default=120)
    args = parser.parse_args()
    stages = plain_stages()
    for entry, table in tables(args.folder, args.tables):
        train, test = split(entry, table, 7)
        known, rest = train_test_split(train, train_size=args.labels, random_state=0, stratify=train[entry.target])
        for name, rows in (("alone", known), ("with blanks", pd.concat([known, rest.drop(columns=entry.target)]))):
            run = stages.train(rows, entry.target, test_size=0, models=[], exhaustive=False, jobs=None)
            members = run.leaderboard.winner.members
            share = sum(weight for trial, weight in members.items() if trial.candidate.method.semi_supervised)
            found = error(entry.task, test[entry.target], run.model.predict(test.drop(columns=entry.target)))
            print(f"{entry.name}, {name}: error {found:.4f}; self_training has {share:.0%} of the model", flush=True)
