import reframe as rfm
import reframe.utility.sanity as sn
from reframe.core.builtins import run_before, sanity_function


@rfm.simple_test
class ProfiledSolver(rfm.RunOnlyRegressionTest):
    valid_systems = ["*"]
    valid_prog_environs = ["*"]
    executable = "tau_exec ./solver"
    num_tasks = 4

    @run_before("run")
    def check_profiles_afterwards(self):
        self.env_vars["PROFILEDIR"] = "profiles"
        self.prerun_cmds = ["mkdir -p profiles"]
        self.postrun_cmds = [f"profrepair check profiles --expect-ranks {self.num_tasks} && echo 'profiles are whole'"]

    @sanity_function
    def profiles_are_whole(self):
        return sn.assert_found(r"^profiles are whole$", self.stdout)
