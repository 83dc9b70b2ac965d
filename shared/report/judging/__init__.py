"""What a finished report comes to: the verdict, the causes and the consequences. It reads only the report."""
