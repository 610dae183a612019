-- For sqlc only. The schema itself comes before the migrations, since their record is kept in it.
CREATE SCHEMA georefresh;
