"""Operations on people's labels."""
