from phonotact.bundled import EXAMPLES
from tests.commands import phonotact


def test_evaluate_measures_the_recognizer_that_find_uses(whisper, tmp_path):
    (tmp_path / "audio").mkdir()
    (tmp_path / "audio/call.mp3").symlink_to(EXAMPLES / "call.mp3")
    files = {
        "languages.tsv": "call\t0\t6.8\ten\ncall\t7.2\t19\tes\ncall\t19.4\t25\ten\n",
        "ecf.xml": '<ecf><excerpt audio_filename="call" channel="1" tbeg="0" dur="26"/></ecf>',
        "kwlist.xml": '<kwlist><kw kwid="1"><kwtext>password</kwtext></kw></kwlist>',
        "ref.rttm": "LEXEME call 1 20.1 0.6 password lex a <NA>\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    out = phonotact("evaluate", "terms", tmp_path, "--report", tmp_path / "report").out
    assert float(out.split("From the audio (default)")[1].split()[0]) < 5
    assert out.split("\nsoft")[1].split()[2] == "1.0000"  # ATWV
