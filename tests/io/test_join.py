"""Each sample gets its own label, or the join is refused."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from widemargin.io.data.options import Layout
from widemargin.io.messages import InputError

N = 12
GENES = ["g0", "g1", "g2"]
X = np.random.default_rng(0).normal(8, 1, (N, 3)).round(3)
Y = np.array(list("aabababbbaab"))
ORDER = np.random.default_rng(1).permutation(N)
AGES = np.array([61, 34, 47, 72, 55, 29, 68, 41, 53, 77, 38, 64])
KEYS = {
    "text": [f"SRR{k}" for k in range(N)],
    "high": (4000 + 37 * ORDER).tolist(),
    "counting": list(range(1, N + 1)),
    "long": [2**62 + k for k in range(N)],
    "padded": [f"{k:03}" for k in range(N)],
    "wells": [f"{10**k}E{N - k}" for k in range(N)],
}
TEXT, HIGH = KEYS["text"], KEYS["high"]


def data(**columns):
    return pd.DataFrame({"g0": X[:, 0], **columns, "g1": X[:, 1], "g2": X[:, 2]})


def labels(**columns):
    return pd.DataFrame({"group": Y, **columns})


def shuffled(frame):
    return frame.iloc[ORDER].reset_index(drop=True)


def save(first, second, index=False):
    first.to_csv("x.csv", index=index)
    second.to_csv("y.csv", index=index)


def assert_right(found, features=GENES):
    assert found.y.tolist() == Y.tolist()
    assert found.table.features == features
    assert np.array_equal(found.X[:, [features.index(gene) for gene in GENES]], X)


@pytest.mark.parametrize("first_row", [None, 0, 1])
@pytest.mark.parametrize("names", [("eid", "eid"), ("Run", "SampleName"), ("mouse", "tier")])
@pytest.mark.parametrize("kind", KEYS)
def test_the_shared_key_joins_whatever_its_name(kind, names, first_row, read):
    first, second = data(**{names[0]: KEYS[kind]}), shuffled(labels(**{names[1]: KEYS[kind]}))
    first.index = second.index = np.arange(N) + (first_row or 0)
    save(first, second, index=first_row is not None)
    found = read("x.csv", "y.csv")
    assert_right(found)
    assert names[0] in found.source.ids
    assert f"joined on {names[0]!r}" in read.notes


@pytest.mark.parametrize("kind", ["text", "high", "long"])
@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_other_tables_join_alike(suffix, kind, read):
    keys = list(map(str, KEYS[kind])) if suffix == "xlsx" else KEYS[kind]
    for name, frame in ("x", data(mouse=keys)), ("y", shuffled(labels(tier=keys))):
        (frame.to_excel if suffix == "xlsx" else frame.to_parquet)(f"{name}.{suffix}")
    assert_right(read(f"x.{suffix}", f"y.{suffix}"))


@pytest.mark.parametrize("second", ["y.csv", "y.npz"])
@pytest.mark.parametrize("first", ["x.npz", "x.npy"])
def test_arrays_join_alike(first, second, read):
    np.savez("x.npz", X=X, subjects=HIGH)
    np.save("x.npy", np.insert(X, 1, HIGH, axis=1))
    np.savez("y.npz", group=Y[ORDER], eid=np.array(HIGH)[ORDER])
    shuffled(labels(eid=HIGH)).to_csv("y.csv")
    found = read(first, second)
    assert (found.X.tolist(), found.y.tolist()) == (X.tolist(), Y.tolist())
    assert found.source.ids == (["subjects"] if first == "x.npz" else ["2"])


@pytest.mark.parametrize("kind", KEYS)
def test_a_gene_table_joins_on_any_column(kind, read):
    pd.DataFrame(X.T, GENES, KEYS[kind]).to_csv("x.csv")
    second = shuffled(labels(PATIENT_ID=[f"P{k // 2}" for k in range(N)], tube=KEYS[kind]))
    second.set_axis(range(1, N + 1)).to_csv("y.csv")
    assert_right(read("x.csv", "y.csv"))


def test_numbered_samples_join_a_longer_list(read):
    longer = pd.DataFrame({"pt": range(1, 101), "group": [*Y, *"a" * 88]})[::-1]
    save(data(id=KEYS["counting"]), longer)
    assert_right(read("x.csv", "y.csv"))
    pd.DataFrame(X.T, GENES, KEYS["counting"]).to_csv("x.csv")
    assert_right(read("x.csv", "y.csv"))


def test_row_numbers_that_r_has_read_back_are_no_feature(read):
    numbers = KEYS["counting"]
    save(data(Run=TEXT, X=numbers), shuffled(labels(Run=TEXT)).assign(X=numbers))
    assert_right(read("x.csv", "y.csv"))


def test_numbered_features_are_not_samples(read):
    save(pd.DataFrame(np.tile(X, 4)), labels(), index=True)
    assert np.array_equal(read("x.csv", "y.csv").X, np.tile(X, 4))
    assert "by position" in read.notes


def test_the_sample_decides_beside_its_patient(read):
    ids = {"PATIENT_ID": np.arange(N) // 2, "SAMPLE_ID": np.arange(N)}
    save(data(**ids), shuffled(labels(**ids)))
    assert_right(read("x.csv", "y.csv"))
    assert "joined on 'SAMPLE_ID'" in read.notes


@pytest.mark.parametrize("name", ["SAMPLE_ID", "tube"])
def test_a_patient_never_stands_in_for_a_sample(name, read):
    ids = {"PATIENT_ID": np.arange(N) // 2, name: HIGH}
    swapped_within_patients = labels(**ids).iloc[np.arange(N) ^ 1]
    save(data(**ids), swapped_within_patients)
    assert_right(read("x.csv", "y.csv"))
    save(data(**ids), labels(**ids)[1:])
    with pytest.raises(InputError, match="lacks 1 of"):
        read("x.csv", "y.csv")


def test_a_subjects_rows_share_its_label_and_group(read):
    subjects = [f"u{k // 3}" for k in range(N)]
    save(data(who=subjects), pd.DataFrame({"who": ["u3", "u1", "u0", "u2"], "group": [1, 0, 0, 1]}))
    found = read("x.csv", "y.csv", groups="who")
    assert found.y.tolist() == [0] * 6 + [1] * 6
    assert found.groups.tolist() == subjects


@pytest.mark.parametrize("names", [("eid", "eid"), ("mouse", "tier")])
@pytest.mark.parametrize("keys", [TEXT, HIGH])
def test_extra_missing_and_repeated_samples(keys, names, read):
    first, second = data(**{names[0]: keys}), shuffled(labels(**{names[1]: keys}))
    extra = pd.DataFrame({"group": ["a"], names[1]: [9999]})
    save(first, pd.concat([extra, second, second[:2]]))
    assert_right(read("x.csv", "y.csv"))
    assert "not in the data: '9999'" in read.notes
    save(first, pd.concat([extra, second[1:]]))
    with pytest.raises(InputError, match=f"lacks 1 of .*{keys[ORDER[0]]}"):
        read("x.csv", "y.csv")
    save(first, pd.concat([second, second[:1].assign(group="c")]))
    with pytest.raises(InputError, match="more than one row"):
        read("x.csv", "y.csv")


@pytest.mark.parametrize("other", ["patient_id", "tube"])
def test_keys_that_disagree_are_refused_until_one_is_named(other, read):
    second = shuffled(labels(sample=TEXT)).assign(**{other: HIGH})
    save(data(sample=TEXT, **{other: HIGH}), second)
    with pytest.raises(InputError, match="other rows than"):
        read("x.csv", "y.csv")
    assert_right(read("x.csv", "y.csv", id=["sample"], ignore=[other]))


def test_saved_row_numbers_alone_must_agree_with_position(read):
    data().to_csv("x.csv")
    labels().set_axis(range(1, N + 1)).to_csv("y.csv")
    assert_right(read("x.csv", "y.csv"))
    assert "by position" in read.notes
    labels().iloc[ORDER].to_csv("y.csv")
    with pytest.raises(InputError, match="only saved row numbers"):
        read("x.csv", "y.csv")
    assert_right(read("x.csv", "y.csv", id=[""]))


@pytest.mark.parametrize("keys", [TEXT, HIGH])
def test_row_names_are_ids(keys, read):
    save(data().set_axis(keys), labels().set_axis(keys).iloc[ORDER], index=True)
    assert_right(read("x.csv", "y.csv"))
    assert_right(read("x.csv", "y.csv", id=["X"]))
    labels().set_axis(keys).iloc[ORDER].to_csv("y.txt", sep=" ", index_label=False)  # write.table
    assert_right(read("x.csv", "y.txt"))


@pytest.mark.parametrize(
    "covariate", [{"age": AGES}, {"sex": AGES % 2}, {"run": AGES % 3}, {"crp": AGES / 7}]
)
def test_a_covariate_never_decides(covariate, read):
    features = ["g0", *covariate, "g1", "g2"]
    save(data(**covariate), labels(**covariate))
    assert_right(read("x.csv", "y.csv"), features)
    save(data(**covariate, eid=HIGH), shuffled(labels(**covariate, eid=HIGH)))
    assert_right(read("x.csv", "y.csv"), features)
    save(data(**covariate), shuffled(labels(**covariate)))
    with pytest.raises(InputError, match="not in one order"):
        read("x.csv", "y.csv")


def test_a_count_that_falls_among_the_ids_is_no_key(read):
    save(data(reads=AGES), pd.DataFrame({"id": range(100), "group": np.arange(100) % 2}))
    with pytest.raises(InputError, match="None of its columns holds the data's ids"):
        read("x.csv", "y.csv")


@pytest.mark.parametrize("name", ["sample_id", "tube"])
@pytest.mark.parametrize(("own", "theirs"), [(TEXT, KEYS["padded"]), (HIGH, AGES.tolist())])
def test_ids_that_do_not_match_never_fall_back_on_position(own, theirs, name, read):
    save(data(**{name: own}), labels(**{name: theirs}))
    with pytest.raises(InputError, match="holds the data's ids"):
        read("x.csv", "y.csv")


def test_free_text_that_joins_nothing_is_still_refused(read):
    save(data(eid=HIGH, remark=TEXT), labels(eid=HIGH))
    with pytest.raises(InputError, match=r"x.csv: Column 'remark' holds neither"):
        read("x.csv", "y.csv")


@pytest.mark.parametrize("padded", ["data", "labels"])
@pytest.mark.parametrize("name", ["lh.thickness", "subject_id"])
def test_ids_join_with_or_without_their_zeros(name, padded, read):
    ids = {"data": HIGH, "labels": HIGH} | {padded: [f"{number:012}" for number in HIGH]}
    save(data(**{name: ids["data"]}), shuffled(labels(subject_id=ids["labels"])))
    assert_right(read("x.csv", "y.csv"))


@pytest.mark.parametrize("ids", [TEXT, HIGH, list(range(1, N + 1))])
@pytest.mark.parametrize("name", ["sample", "tube"])
def test_labels_with_ids_are_paired_by_position_only_on_request(name, ids, read):
    save(data(), labels(**{name: ids}))
    with pytest.raises(InputError, match=f"'{name}' has .* the data has none.* --by-position"):
        read("x.csv", "y.csv")
    assert_right(read("x.csv", "y.csv", by_position=True))


def test_by_position_leaves_the_datas_ids_out(read):
    save(data(tube=TEXT), labels(sample=HIGH))
    assert_right(read("x.csv", "y.csv", by_position=True))


def test_the_subjects_of_scans_are_no_ids_of_the_scans(read):
    save(data(), labels(subject=np.arange(N) // 3))
    assert_right(read("x.csv", "y.csv", groups="subject"))


@pytest.mark.parametrize("name", ["patient_id", "cage", None])
@pytest.mark.parametrize("ids", [range(101, 101 + N), range(900, 900 - 5 * N, -5), HIGH, TEXT])
def test_the_index_of_a_parquet_file_joins_and_is_no_feature(ids, name, read):
    data().set_axis(pd.Index(ids, name=name)).to_parquet("x.parquet")
    shuffled(labels(patient_id=ids)).to_csv("y.csv", index=False)
    assert_right(read("x.parquet", "y.csv"))
    data(group=Y).set_axis(pd.Index(ids, name=name)).to_parquet("x.parquet")
    assert_right(read("x.parquet"))
    data(patient_id=ids).to_csv("x.csv", index=False)
    labels().set_axis(pd.Index(ids, name=name))[::-1].to_parquet("y.parquet")
    assert_right(read("x.csv", "y.parquet"))


@pytest.mark.parametrize("own", ["-01", "-01A", "-01A-11R-A144-07", ".01A.11R.A144.07"])
@pytest.mark.parametrize("theirs", ["", "-01"])
def test_tcga_barcodes_join_on_their_beginnings(own, theirs, read):
    patients = [f"TCGA-ZZ-A{k:03}" for k in range(N)]
    barcodes = [patient + own for patient in patients]
    shuffled(labels(sample=[patient + theirs for patient in patients])).to_csv("y.csv", index=False)
    data(barcode=barcodes).to_csv("x.csv", index=False)
    assert_right(read("x.csv", "y.csv"))
    data().set_axis(barcodes).T.to_csv("x.csv")
    assert_right(read("x.csv", "y.csv"))


@pytest.mark.parametrize("theirs", ["", "-01"])
def test_a_normal_sample_never_takes_its_tumours_label(theirs, read):
    patients = [f"TCGA-ZZ-A{k:03}" for k in range(N)]
    labels(sample=[patient + theirs for patient in patients]).to_csv("y.csv", index=False)
    barcodes = [f"{patient}-01A" for patient in patients[:-1]] + [f"{patients[0]}-11A"]
    data().set_axis(barcodes).T.to_csv("x.csv")
    with pytest.raises(InputError, match=r"lacks .*TCGA-ZZ-A000-11A"):
        read("x.csv", "y.csv")


def test_samples_beyond_the_labels_can_be_dropped(read):
    save(data(sample=TEXT), labels(sample=TEXT)[:-3])
    found = read("x.csv", "y.csv", drop_unlabelled=True)
    assert (found.X.tolist(), found.y.tolist()) == (X[:-3].tolist(), Y[:-3].tolist())


def test_spaces_part_a_bare_files_columns_when_they_are_asked_for(read):
    y, runs = ["face", "house"] * 6, np.arange(N) // 4
    Path("y.txt").write_text("".join(f"{y[k]} {runs[k]}\n" for k in range(N)))
    data().to_csv("x.csv", index=False)
    assert read("x.csv", "y.txt", "1").y.tolist() == y
    assert read("x.csv", "y.txt", "1", groups="2").groups.tolist() == runs.tolist()
    with pytest.raises(InputError, match="one label or several columns"):
        read("x.csv", "y.txt", None)


def test_an_id_called_id_is_kept_beside_row_numbers(read):
    save(data(id=TEXT), shuffled(labels(id=TEXT)), index=True)
    found = read("x.csv", "y.csv", id=["id"])
    assert_right(found)
    assert found.table.columns["id"].tolist() == TEXT


def test_ids_join_across_number_formats(read):
    np.savetxt("x.csv", np.c_[HIGH, X], header=" ".join(["eid", *GENES]))
    shuffled(labels(eid=HIGH)).to_csv("y.csv", index=False)
    assert_right(read("x.csv", "y.csv"))


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("{label}", "1"),
        ("{label}", None),
        ("{id},{label}", "2"),
        ("{id}\t{label}", None),
        ("{label} {id}", "1"),
    ],
)
@pytest.mark.parametrize("classes", [("1", "-1"), ("2", "1"), ("ill", "well")])
def test_labels_without_a_header(classes, text, target, read):
    y = np.where(Y == "a", *classes)
    order = ORDER if "id" in text else range(N)
    Path("y.txt").write_text("\n".join(text.format(id=TEXT[k], label=y[k]) for k in order))
    data(sample=TEXT).to_csv("x.csv", index=False)
    assert read("x.csv", "y.txt", target).y.astype(str).tolist() == y.tolist()
    assert "no header" in read.notes


@pytest.mark.parametrize(("header", "target"), [(["group"], "group"), ([], "1")])
def test_a_lone_column_of_labels_keeps_its_spaces(header, target, read):
    y = np.where(Y == "a", "not ill", "very ill").tolist()
    Path("y.txt").write_text("\n".join([*header, *y]))
    data().to_csv("x.csv", index=False)
    assert read("x.csv", "y.txt", target).y.tolist() == y


def test_a_header_of_numbers_is_a_header(read):
    np.savetxt("x.csv", X)
    y = (Y == "a").astype(int)
    pd.Series(y).to_csv("y.csv", index=False)
    assert read("x.csv", "y.csv", "0", Layout(header_row=0)).y.tolist() == y.tolist()


@pytest.mark.parametrize(
    "top",
    [
        "#Sample Identifier\tGroup\n#Which\tWhat\n#STRING\tSTRING\n#1\t1\nSAMPLE_ID\tGROUP\n",
        "#SampleID\tgroup\n",
        "#SampleID\tgroup\n#q2:types\tcategorical\n#A comment\n",
        "sample-id\tgroup\n#q2:types\tcategorical\n",
        "# Made in 2020\n# sample\tgroup\n",
    ],
)
def test_comments_around_the_labels_header(top, read):
    Path("y.txt").write_text(top + "".join(f"{TEXT[k]}\t{Y[k]}\n" for k in ORDER))
    pd.DataFrame(X.T, GENES, TEXT).to_csv("x.csv")
    assert_right(read("x.csv", "y.txt"))
    assert "not in the data" not in read.notes


@pytest.mark.parametrize("first", ["x.csv", "genes.csv", "x.npz"])
def test_an_id_that_neither_file_has_is_noted_if_another_key_joins_them(first, read):
    save(data(sample=TEXT), shuffled(labels(sample=TEXT)))
    pd.DataFrame(X.T, GENES, TEXT).to_csv("genes.csv")
    np.savez("x.npz", X=X, sample=TEXT)
    found = read(first, "y.csv", id=["barcode"])
    assert (found.X.tolist(), found.y.tolist()) == (X.tolist(), Y.tolist())
    assert "'barcode', which neither file has" in read.notes


def test_an_id_that_neither_file_has_never_falls_back_on_position(read):
    save(data(), labels())
    with pytest.raises(InputError, match="Neither file has the column 'barcode'"):
        read("x.csv", "y.csv", id=["barcode"])
    data(group=Y).to_csv("x.csv", index=False)
    with pytest.raises(InputError, match="no column 'barcode'"):
        read("x.csv", id=["barcode"])


def test_labels_in_another_order_are_not_paired_by_position(read):
    visits = np.array(HIGH) + 0.1
    save(data(thickness=visits), shuffled(labels(visit=visits)))
    with pytest.raises(InputError, match="'thickness' has the same values in another order"):
        read("x.csv", "y.csv")
    data().to_csv("x.csv", index=False)
    labels().iloc[ORDER].to_csv("y.csv")
    with pytest.raises(InputError, match="row numbers, in the unnamed column, are not in order"):
        read("x.csv", "y.csv")
    labels().drop(index=3).sort_values("group").to_csv("y.csv")
    data().drop(index=3).to_csv("x.csv", index=False)
    with pytest.raises(InputError, match="are not in order"):
        read("x.csv", "y.csv")
    data().iloc[ORDER].to_parquet("x.parquet")
    labels().to_parquet("y.parquet")
    with pytest.raises(InputError, match="only saved row numbers"):
        read("x.parquet", "y.parquet")
