import json

import pytest

from modelrunner.dialogs.examples import make_examples
from modelrunner.dialogs.reading import read_dialogs
from modelrunner.options import Distortion
from userfiles import InputError
from userfiles.source import Source


def read(content):
    text = content if isinstance(content, str) else json.dumps(content)
    return read_dialogs(Source("file", text.encode()))


def turns(file):
    return [[(m.role, m.text) for m in dialog.messages] for dialog in file.dialogs]


HI, YO = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yo"}
TOOL_USE = [{"type": "thinking", "thinking": "Hm"}, {"type": "tool_use", "name": "look"}]
SHAPES = [
    {
        "conversation": [
            {"speaker": "Customer", "utterance": "Hi"},
            {"speaker": "Agent", "utterance": "Yo"},
        ]
    },
    {
        "Turns": [
            {"author": {"role": "human"}, "text": "Hi"},
            {"author": {"role": "AI"}, "text": "Yo"},
        ]
    },
    {"dialog": ["Hi", "Yo"]},
    {"id": 1, "data": ["Hi", "Yo"]},
    {"dialogue": ["Hi", "Yo"], "speakers": ["caller", "bot"]},
    {"data": [{"messages": [HI, YO]}]},
    {"d1": {"log": [{"text": "Hi"}, {"text": "Yo"}]}},
    [{"conv_id": 1, **HI}, {"conv_id": 1, **YO}],
    {"prompt": "Hi", "completion": "Yo"},
    {"messages": [{"role": "system", "content": "Be kind"}, HI, YO]},
    {"messages": [HI, {"role": "assistant", "content": None, "refusal": "Yo"}]},
    {
        "messages": [
            HI,
            {"role": "assistant", "content": TOOL_USE},
            {"role": "user", "content": [{"type": "tool_result", "content": "42"}]},
            {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
            {"role": "tool", "content": "43"},
            YO,
        ]
    },
    "My export\n\nDialog ID;Turn;Speaker;Text\n7;10;bot;Yo\n;;;\n7;9;user;Hi\n",
    "prompt,response\nHi,Yo",
    "dialog,turn,role,text\n1,0e+00,User.,Hi\n1,1e+00,ＢＯＴ,Yo",
    f'id,messages\n1,"{[HI, YO]}"',
]


@pytest.mark.parametrize("content", SHAPES, ids=lambda content: str(content)[:30])
def test_each_shape_is_the_same_dialog_and_takes_transcripts(content, tmp_path):
    file = read(content)
    assert turns(file) == [[("user", "Hi"), ("assistant", "Yo")]]
    file.add_transcripts("real", zip(file.messages, ["high", ""], strict=True))
    file.write(tmp_path / "out.csv")
    again = read_dialogs(tmp_path / "out.csv")
    assert (turns(again), again.dialogs[0].id) == (turns(file), file.dialogs[0].id)
    assert [message.transcripts for message in again.messages] == [{"real": "high"}, {"real": ""}]


@pytest.mark.parametrize(
    "content",
    [
        {"messages": [{"role": "system", "content": "Be kind"}, HI]},
        {"question_id": 81, "turns": ["Hi", "Now rewrite that."]},
        {"prompt_id": 81, "prompt": ["Hi", "Now rewrite that."]},
        {"instruction": "Hi", "input": "", "output": ""},
        "Prompt\nHi\n",
    ],
)
def test_a_prompt_is_answered_but_not_trained_on(content):
    [example] = make_examples(read(content), Distortion(), 0, with_prompts=True)
    assert (example.history(), example.has_target) == ([("user", "Hi")], False)
    with pytest.raises(InputError, match="no dialog has a reply"):
        make_examples(read(content), Distortion(), 0)


@pytest.mark.parametrize("roles", [("gpt", "bard"), ("system", "user"), ("user", "system")])
def test_two_speakers_stay_two(roles):
    file = read({"messages": [{"role": role, "content": "Hi"} for role in roles * 2]})
    assert [role for role, _ in turns(file)[0]] == [*roles * 2]


def test_a_picture_that_is_left_out_is_mentioned(caplog):
    parts = [{"type": "text", "text": "Hi"}, {"type": "image_url", "image_url": {}}]
    assert turns(read({"messages": [HI | {"content": parts}]})) == [[("user", "Hi")]]
    assert "pictures, sounds or files are left out of 1 turns" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("role,text\nuser,Hi", "needs a conversation_id"),
        ("id,role,text\n1,user,Hi\n2,bot,Yo", "each row has an id of its own"),
        ("dialog,turn,role,text\n1,first,user,Hi", 'row 2: "turn" is not a whole number'),
        ("dialog,role,text\n1,user,Hi\n1,,Yo", "row 3: the role is empty"),
        ({"messages": [HI, {"content": "Yo"}]}, "turn 2 has no role"),
        ({"chat": [HI], "log": [YO]}, "keep one"),
        ("dialog,role,text\n1,user,\n1,bot,", "empty in every turn"),
        ("a,b\n1,2", "missing: role, text"),
    ],
)
def test_what_could_be_misread_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_prompt_keeps_its_passage_and_earlier_turns():
    row = {
        "instruction": "When?",
        "context": "In 2000.",
        "history": [["Hi", "Yo"]],
        "output": "2000",
    }
    assert [text for _, text in turns(read(row))[0]] == ["Hi", "Yo", "When?\n\nIn 2000.", "2000"]
