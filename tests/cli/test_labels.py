"""Labels reach the right rows, in `predict` as in `fit`."""

import numpy as np
import pandas as pd
import pytest

from widemargin import LinearSVM, load_model, save_model

FEATURES = ["größe", "b 2", "c"]


@pytest.mark.parametrize(("data", "key"), [("x.csv", "tube"), ("x.npy", "1"), ("x.npz", "tube")])
def test_predict_joins_on_the_key_and_remembers_it(data, key, table, run):
    table["tube"] = 9000 - 7 * table.index
    table[["tube", *FEATURES]].to_csv("x.csv", index=False)
    np.save("x.npy", table[["tube", *FEATURES]].to_numpy())
    np.savez("x.npz", X=table[FEATURES], tube=table.tube)
    table[["kind", "tube"]][::-1].to_csv("y.csv", index=False)
    run.json(f"fit {data} --labels y.csv --target kind --model m")
    assert load_model("m")._model.inputs.source["ids"] == [key]
    right = LinearSVM().fit(table[FEATURES], table.kind).score(table[FEATURES], table.kind)
    assert run.json(f"predict m {data} --labels y.csv")["accuracy"] == right
    run.json(f"predict m {data} --output out.csv")
    assert pd.read_csv("out.csv")[key].tolist() == table.tube.tolist()


def test_labels_in_exponent_form_are_weighted_and_scored(table, run):
    X, y = table[FEATURES].to_numpy(), np.where(table.kind == "ill", -1, 1)
    np.savetxt("x.csv", np.c_[X, y], delimiter=",", header="a,b,c,y")
    run.json("fit x.csv --target y --model m --class-weight 1E0=3,-1.0=1")
    model = load_model("m")
    assert model.class_weight == {1: 3, -1: 1}
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]

    as_text = np.char.mod("%.18e", y).astype(object)
    model = LinearSVM().fit(X, as_text)
    save_model(model, "text.model")
    pd.DataFrame(X, columns=list("abc")).assign(y=y).to_csv("plain.csv", index=False)
    for name in "x.csv", "plain.csv":
        found = run.json(f"predict text.model {name} --target y")
        assert found["accuracy"] == model.score(X, as_text)
