"""The verbs. Each imports the rest of the package only when it runs, so that the others start quickly."""

import typer

from . import check, ctl, doctor, image, run, verify

app = typer.Typer(
    help="Check, build and run systems on the Senka hypervisor.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for verb in (check.check, image.image, run.run, ctl.ctl, doctor.doctor, verify.verify):
    app.command()(verb)
