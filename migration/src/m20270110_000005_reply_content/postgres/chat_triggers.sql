-- The triggers log whole rows, so they already cover `streaming`.
SELECT 1;
