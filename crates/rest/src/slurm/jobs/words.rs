//! The flags that jobs are shown with, and described by.

use sluice_model::grammar::MailTypes;

use crate::shape::words;

words!(pub JobFlag:
    KILL_INVALID_DEPENDENCY, NO_KILL_INVALID_DEPENDENCY, HAS_STATE_DIRECTORY, TESTING_BACKFILL, GRES_BINDING_ENFORCED,
    TEST_NOW_ONLY, SEND_JOB_ENVIRONMENT, SPREAD_JOB, PREFER_MINIMUM_NODE_COUNT, JOB_KILL_HURRY,
    SKIP_TRES_STRING_ACCOUNTING, SIBLING_CLUSTER_UPDATE_ONLY, HETEROGENEOUS_JOB, EXACT_TASK_COUNT_REQUESTED,
    EXACT_CPU_COUNT_REQUESTED, TESTING_WHOLE_NODE_BACKFILL, TOP_PRIORITY_JOB, ACCRUE_COUNT_CLEARED,
    GRES_BINDING_DISABLED, JOB_WAS_RUNNING, JOB_ACCRUE_TIME_RESET, CRON_JOB, EXACT_MEMORY_REQUESTED,
    EXTERNAL_JOB since V43, USING_DEFAULT_ACCOUNT, USING_DEFAULT_PARTITION, USING_DEFAULT_QOS, USING_DEFAULT_WCKEY,
    DEPENDENT, MAGNETIC, PARTITION_ASSIGNED, BACKFILL_ATTEMPTED, SCHEDULING_ATTEMPTED, STEPMGR_ENABLED since V41,
    SAVE_BATCH_SCRIPT until V40, GRES_ONE_TASK_PER_SHARING until V40, GRES_MULTIPLE_TASKS_PER_SHARING until V40,
    GRES_ALLOW_TASK_SHARING until V40,
);

words!(pub KillFlag:
    BATCH_JOB, ARRAY_TASK, FULL_STEPS_ONLY, FULL_JOB, FEDERATION_REQUEUE, HURRY, OUT_OF_MEMORY, NO_SIBLING_JOBS,
    RESERVATION_JOB, NO_CRON_JOBS until V40, VERBOSE, CRON_JOBS, WARNING_SENT,
);

words!(pub ShowFlag: ALL, DETAIL, MIXED, LOCAL, SIBLING, FEDERATION, FUTURE);

words!(pub Profile: NOT_SET, NONE, ENERGY, LUSTRE, NETWORK, TASK);

words!(pub SharedWord: Nothing = "none", Oversubscribe = "oversubscribe", User = "user", Mcs = "mcs", Topo = "topo" since V41);

words!(pub ExclusiveWord: Yes = "true", No = "false", User = "user", Mcs = "mcs", Topo = "topo" since V41);

words!(pub MailWord:
    BEGIN, END, FAIL, REQUEUE, Time100 = "TIME=100%", Time90 = "TIME=90%", Time80 = "TIME=80%", Time50 = "TIME=50%",
    STAGE_OUT, ARRAY_TASKS, INVALID_DEPENDENCY,
);

impl MailWord {
    pub fn meaning(self) -> MailTypes {
        match self {
            Self::BEGIN => MailTypes::BEGIN,
            Self::END => MailTypes::END,
            Self::FAIL => MailTypes::FAIL,
            Self::REQUEUE => MailTypes::REQUEUE,
            Self::Time100 => MailTypes::TIME_LIMIT,
            Self::Time90 => MailTypes::TIME_LIMIT_90,
            Self::Time80 => MailTypes::TIME_LIMIT_80,
            Self::Time50 => MailTypes::TIME_LIMIT_50,
            Self::STAGE_OUT => MailTypes::STAGE_OUT,
            Self::ARRAY_TASKS => MailTypes::ARRAY_TASKS,
            Self::INVALID_DEPENDENCY => MailTypes::INVALID_DEPEND,
        }
    }
}
