# Switches stacks, overflows one, and starts children from threads.
fibers = Array.new(20) { |n| Fiber.new { loop { Fiber.yield File.write("file", "x" * n) } } }
p Array.new(5) { fibers.sum(&:resume) }
p Array.new(3) { |n| Thread.new { Array.new(3) { `echo #{n}` } } }.map(&:value)
p Process.wait2(fork { exit!(3) })[1].exitstatus
def descend = descend + 1
begin
  descend
rescue SystemStackError => error
  p error.class
end
puts "done"
