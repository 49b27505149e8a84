-- Deletes tails and results.
-- KEYS: the index. ARGV: their entries
-- include rq/tail_index
for _, entry in ipairs(ARGV) do
  free(entry)
end
