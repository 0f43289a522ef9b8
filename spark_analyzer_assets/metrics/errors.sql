with reported as (
    select run_id, 'task' as origin, stage_id, error.message, error.count
    from (select run_id, stageId as stage_id, unnest(taskErrors) as error from stage_documents)
    union all
    select run_id, 'stage', stageId, failureReason, 1 from stage_documents where failureReason is not null
    union all
    select run_id, 'executor', null, remove_reason, 1
    from executors
    -- Dynamic allocation lets executors go all the time.
    where not regexp_matches(remove_reason, '(?i)killed by driver|explicit termination request|decommission')
)

select
    run_id,
    origin,
    stage_id,
    message,
    sum(count) as occurrences,
    case
        when regexp_matches(message, '(?i)exceeding \w* ?memory limits|beyond \w+ memory limits|OOMKilled')
            then 'container'
        when regexp_matches(message, '(?i)OutOfDirectMemory|OutOfMemoryError.*(direct buffer|photon)|Photon ran out')
            then 'off_heap'
        -- Too many threads or classes is not a lack of heap.
        when regexp_matches(message, '(?i)OutOfMemoryError.*(native thread|metaspace)') then null
        -- Spark's executor exits with 52 after an OutOfMemoryError.
        when regexp_matches(message, '(?i)OutOfMemoryError|UNABLE_TO_ACQUIRE_MEMORY|(code|status)( is|:)? 52\b')
            then 'heap'
        when regexp_matches(message, '\b(_Array)?MemoryError\b') then 'python'
        -- 137 is SIGKILL, which the kernel sends for memory, but an operator or a spot market sends too.
        when regexp_matches(message, '(?i)(code|status)( is|:)? 137\b') then 'unexplained_kill'
    end as memory_kind
from reported
group by run_id, origin, stage_id, message
