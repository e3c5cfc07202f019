# Forks, pipes, and dies out of a signal handler.
use POSIX;
$| = 1;
for my $round (1 .. 5) {
	my $pid = open(my $from, "-|") // die;
	if (!$pid) { print "$_\n" for 1 .. 200; POSIX::_exit($round) }
	my $sum = 0;
	$sum += $_ while <$from>;
	close $from;
	print "$sum $? ", `echo $round`;
	eval { local $SIG{ALRM} = sub { die "alarm\n" }; kill ALRM => $$; sleep 100 };
	print $@;
}
print "done\n";
