import pytest

from shared.report.formats.templating import wrapped


@pytest.mark.parametrize(
    ("text", "markup"),
    [
        ("static 198.51.100.21/24, <b>", "static 198.51.100.21/24, &lt;b&gt;"),
        ("MAC 00-00-5E-00-53-13,", 'MAC <span class="whole">00-00-5E-00-53-13,</span>'),
        (
            "https://198.51.100.10/sbe/<a>",
            '<span class="long">https://<wbr>198.51.100.10/<wbr>sbe/<wbr>&lt;a&gt;</span>',
        ),
        ("198.51.100.0/24,192.0.2.0/26", '<span class="long">198.51.100.0/24,<wbr>192.0.2.0/26</span>'),
        ("2001:db8:1234:5678::abcd/64", '<span class="long">2001:<wbr>db8:<wbr>1234:<wbr>5678::abcd/64</span>'),
    ],
)
def test_a_line_may_end_between_the_parts_of_an_address_but_not_inside_one(text, markup):
    assert wrapped(text) == markup
