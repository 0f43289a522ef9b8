-- Version 7.

alter table applications add column core_hour_price double;  -- What a core-hour cost it. Null without a price.
alter table applications add column gib_hour_price double;  -- The same for a GiB-hour.
alter table applications add column tuning varchar;  -- The settings that bear on its speed, as JSON.

alter table problems add column title varchar;  -- What is wrong and where, in a few words.
alter table problems add column daily_amounts struct(day date, core_seconds double, gib_hours double)[];  -- The same waste, with cores and memory apart.
