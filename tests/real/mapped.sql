-- Writes a database that is mapped into memory, as is its log's index.
pragma mmap_size = 268435456;
pragma journal_mode = wal;
pragma synchronous = off;
pragma cache_size = 10;
create table numbers(number integer primary key, text);
insert into numbers select value, printf('%0500d', value) from generate_series(1, 3000);
delete from numbers where number % 3 = 0;
vacuum;
pragma integrity_check;
select sum(number), sum(length(text)), 'done' from numbers;
