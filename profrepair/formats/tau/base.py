"""What all of TAU's layouts share as formats."""

from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.api.format import FileFormat, Overview, Run
from profrepair.formats.tau import processes
from profrepair.formats.tau.facts import FileFacts
from profrepair.formats.tau.file_names import METRIC_FOLDER_PREFIX
from profrepair.formats.tau.viewers import VIEWERS


class TauFormat(FileFormat):
    name = "tau"
    viewers = VIEWERS
    interim_layouts = ("dump", "snapshot")

    def is_part_of_a_run(self, folder_name: str) -> bool:
        return folder_name.startswith(METRIC_FOLDER_PREFIX)

    def overview(self, run: Run) -> Overview:
        return processes.overview_of(run)

    def finish_model(self, run: Run, builder: ProfileBuilder) -> None:
        from profrepair.formats.tau.meaning import note_call_path_limit

        note_call_path_limit(builder)
        for file in run.files:
            facts = file.summary_as(FileFacts)
            # A file that lost whole ranks may have only whole threads left. Any other loss is in some thread.
            damaged = [each for each in facts.threads if each.is_partial]
            for thread in damaged or (facts.threads if file.has_lost_records and not facts.lacks_ranks else []):
                if thread.place in builder.threads:
                    builder.threads[thread.place].lost_rows = True
