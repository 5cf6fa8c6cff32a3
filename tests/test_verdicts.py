"""What the notebooks conclude, on ratings whose truth is planted."""

import re

import numpy as np
import pandas as pd
import pytest
from chapter_runs import Run
from support import dated, planted, real

import helpers as h

DAY = 86_400


def noise(users=300, items=100):
    frame = planted(users, items)
    return frame.assign(rating=np.random.default_rng(1).integers(1, 6, len(frame)))


def shoppers(loyal, users=400, items=120):
    """Everyone buys bestsellers or, if `loyal`, mostly from one shelf of six. Half the buyers of an item like it."""
    rng = np.random.default_rng(0)
    own_shelf = np.arange(users)[:, None] % 6 == np.arange(items) % 6
    user, item = np.nonzero(
        rng.random((users, items)) < (0.02 + 0.5 * own_shelf if loyal else 3 / (4 + np.arange(items)))
    )
    frame = pd.DataFrame({"user": user, "item": item, "rating": rng.choice([2, 5], len(user), p=[0.4, 0.6])})
    return frame.assign(timestamp=10**9 + DAY * rng.integers(700, size=len(user)))


def test_the_missing_predictions_are_the_stranded_items():
    frame = pd.concat(
        [planted(), pd.DataFrame({"user": 1 + np.arange(100), "item": 5000 + np.arange(100), "rating": 3})]
    )
    run = Run("02", frame)
    assert "comes out as **NaN**" in run.text
    assert run.figures["na_count"] == (run.names["test"]["item"] >= 5000).sum() > 0
    assert "NaN" not in Run("02", planted()).text


def test_effects_raise_the_error_of_pure_noise_and_lower_that_of_real_effects():
    assert "the error rises" in Run("02", noise()).finding
    assert "the error falls" in Run("02", planted()).finding


def test_no_verdict_is_passed_on_a_pruning_that_removed_nothing():
    assert "removes nothing" in Run("04", planted(), percentile=0).finding
    text = Run("05", planted(), percentile=0).text
    assert "Pruning removed nothing" in text
    assert "the pruned model" not in text


def test_pruning_easy_rows_is_said_to_raise_the_error():
    frame = planted(400, 120, noise=1)
    easy = pd.DataFrame({"user": np.repeat(1000 + np.arange(350), 10), "item": np.tile(10 + 10 * np.arange(10), 350)})
    easy["rating"] = easy["item"].map(frame.groupby("item")["rating"].mean())
    assert "test error rises" in Run("04", pd.concat([frame, easy]), percentile=50).finding


def test_the_first_guess_is_the_parameter():
    assert "Shrunk, λ = 7 (a guess)" in Run("04", planted(), penalty=7).text


@pytest.mark.parametrize("key", ["05", "09", "11"])
def test_a_validation_set_of_a_few_rows_gives_no_finding(key):
    frame = pd.DataFrame({"user": np.arange(600), "item": np.arange(600) % 40, "rating": np.arange(600) % 5 + 1})
    frame.loc[:29, "user"] = 0
    assert "too few to say" in Run(key, frame).finding


def test_factors_are_credited_only_where_there_is_taste():
    assert "beats the study’s baseline" in Run("06", planted(), rank=2).finding
    assert "trails the study’s baseline" in Run("06", noise()).finding


def test_a_planted_daily_mood_is_the_effect_most_missed_and_far_less_help_in_the_future():
    frame, rng = planted(200, 150, rank=0), np.random.default_rng(0)
    day = rng.integers(5, size=len(frame))
    frame["timestamp"] = DAY * (12_000 + 40 * day + frame["user"] % 40) + rng.integers(DAY, size=len(frame))
    frame["rating"] += rng.normal(0, 0.6, (201, 5))[frame["user"], day]
    run = Run("10", frame)
    assert "most missed when left out is *mood*" in run.finding
    assert run.figures["gain_random_split"]["value"] > 4 * run.figures["gain_time_split"]["value"]


def test_weighting_by_the_true_chances_finds_the_true_error():
    ways = {
        row["Test ratings"]: row["RMSE"] for row in Run("12", planted(noise=0.8), seeds=8).figures["selection_bias"]
    }
    assert abs(ways["Weighted, true chances"] - ways["Random"]) < abs(ways["Self-selected"] - ways["Random"]) / 2


@pytest.mark.real_data
def test_coat_beats_its_published_error():
    assert Run("12", planted(), coat=real("coat")).figures["coat_mse"]["value"] < 1.093


def test_made_up_ratings_are_never_called_yours(tmp_path):
    frame, details = dated()
    assert "by a made-up person" in Run("13", frame, items=details).finding
    (tmp_path / "mine.csv").write_text("title,rating\nFilm 3,4\nFilm 9,2\nNo such thing,1\n", "utf-8")
    run = Run("13", frame, items=details, my_ratings=str(tmp_path / "mine.csv"))
    assert "From 2 ratings of yours" in run.finding
    assert "lacks the items of 1, such as *No such thing*" in run.text


def test_neighbours_find_planted_taste_and_none_in_noise():
    assert "beats joint effects" in Run("14", planted()).finding
    assert "beats joint effects" not in Run("14", noise()).finding


def test_the_future_says_when_it_has_no_times():
    assert "as there are no times" in Run("15", planted()).finding
    assert "An updated model beats a frozen one" in Run("15", dated(300)[0]).finding


def test_the_brief_finds_personalising_worth_it_only_for_loyal_shoppers():
    assert Run("brief", shoppers(loyal=True)).figures["personalising"] == "yes"
    assert Run("brief", shoppers(loyal=False, users=3000)).figures["personalising"].startswith("no, ")


@pytest.mark.parametrize(
    ("frame", "model"),
    [
        (noise(), "One average"),
        (planted(300, rank=0, noise=1), "Item and user averages"),
        (planted(300), "(Quick|Thorough) taste model"),
        (planted(20, 40).head(150), "None"),
    ],
)
def test_the_brief_chooses_the_simplest_model_that_will_do(frame, model):
    run = Run("brief", frame)
    assert re.fullmatch(model, str(run.figures["model"]))
    assert not re.search(r"(?i)study|edx|rmse|ndcg|film", run.text)


def test_the_export_keeps_ids_exact_and_formulas_as_text(tmp_path):
    frame = planted().assign(user=lambda rows: rows["user"].map("{:05d}".format))
    details = pd.DataFrame({"item": 10 + 10 * np.arange(120), "title": [f"=SUM({at})" for at in range(120)]})
    (tmp_path / "pairs.csv").write_text("user,item\n00001,10\nnobody,10\n00001,7\n", "utf-8")
    (tmp_path / "stock.csv").write_text("item\n" + "\n".join(map(str, details["item"][:60])), "utf-8")
    files = {"export": tmp_path / "out", "pairs": tmp_path / "pairs.csv", "among": tmp_path / "stock.csv"}
    Run("brief", frame, items=details, **files)

    lists = pd.read_csv(tmp_path / "out/recommendations.csv", dtype={"user": str})
    assert lists.groupby("user").size().to_dict() == dict.fromkeys(frame["user"], 10)
    assert lists["item"].max() <= 600
    assert lists.merge(frame, on=["user", "item"]).empty
    assert lists["title"].str.startswith("'=SUM").all()
    assert pd.read_csv(tmp_path / "out/similar_items.csv")["of"].nunique() == 120

    predictions = pd.read_csv(tmp_path / "out/predictions.csv", dtype={"user": str})
    assert predictions[["unknown_user", "unknown_item"]].to_numpy().tolist() == [[0, 0], [1, 0], [0, 1]]
    assert predictions.eval("low < predicted_rating < high").all()
    model = h.load_model(tmp_path / "out/model.model")
    assert len(model.train) == len(frame)
    assert model.predict("00001", 10) == pytest.approx(predictions["predicted_rating"][0], abs=1e-4)
